#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| kubeorder::fuzz::split(input));
