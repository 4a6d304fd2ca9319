//! Text in base64, as a Secret's `data` has it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// None unless it is base64, and of UTF-8.
pub fn text_of_base64(encoded: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}
