#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kwardd::check_any_rc_file(bytes));
