#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kward_client::check_any_keys(bytes));
