#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| kubeorder::fuzz::pattern(input));
