//! Keeps the values of Secrets out of everything that is printed. `docs/secrets.md` states the
//! rules.
//!
//! A value cannot be recognised in a malformed file, which is the kind of file that findings show
//! most. So the mask is an allow-list: in a document that may hold a Secret, it shows what is known
//! to be safe and hides the rest.
//!
//! | File | Job |
//! |---|---|
//! | `classify` | Which documents may hold a Secret |
//! | `mask`, `tree`, `lines` | What may be shown of such a document, with and without a tree |
//! | `credentials` | What is hidden in any document: passwords and private keys |
//! | `gate` | Applies the mask to findings and other text on their way out |
//! | `values`, `chart_values` | Apply it to a whole object, for `render` and `diff` |
//! | `everywhere` | What one object hides, and so all the others of those two commands |
//! | `edits` | Quick fixes that carry no value to the editor |
//! | `known` | Values that a renderer was given, and may have put into any object |
//! | `complaint` | What may be shown of a renderer's error message |

mod chart_values;
mod classify;
mod complaint;
mod credentials;
mod edits;
mod everywhere;
mod gate;
mod known;
mod lines;
mod mask;
mod searchable;
mod tree;
mod values;

pub use complaint::{Complaint, RendererInput};
pub use credentials::without_url_credentials;
pub use edits::edits_without_values;
pub use gate::{Gate, Masked, title};
pub use known::Secrets;
pub use mask::masked_text;
pub use values::masked_tree;

/// What is printed in place of a hidden value.
pub const PLACEHOLDER: &str = "***";

/// A shorter value turns up in other text by chance, and masking it there would give it away.
const SHORTEST_VALUE: usize = 4;

/// The runs of letters and digits in a text.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests;
