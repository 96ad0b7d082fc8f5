//! Any bytes, as a model file, must give a model or an error that prints.
#![no_main]

/// A file's opening words pick its reader. The extension matters only where they fit none, so its length picks one.
const NAMES: [&str; 9] = ["a.bif", "a.xml", "a.net", "a.xdsl", "a.dsl", "a.dsc", "a.dne", "a.uai", "a.json"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = sumout::from_bytes(bytes, NAMES[bytes.len() % NAMES.len()]) {
        assert!(!error.to_string().is_empty());
    }
});
