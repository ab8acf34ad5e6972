//! Whatever a worker is sent, it writes nothing but responses, and answers the request after it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use serde_json::Value;

/// Without these, a request can neither name a file outside its folder nor start a program.
const FORBIDDEN: [&str; 8] = ["/", "\\", "..", "@", "flagfile", "build", "run", "check"];
const LAST_ID: i64 = 918_273_645;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shardwright_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|data: &[u8]| -> Corpus {
    let text = String::from_utf8_lossy(data);
    if FORBIDDEN.iter().any(|word| text.contains(word)) || text.contains(&LAST_ID.to_string()) {
        return Corpus::Reject;
    }
    let (folder, home) = (tempfile::tempdir().unwrap(), std::env::current_dir().unwrap());
    std::env::set_current_dir(&folder).unwrap();
    std::fs::write("model.mlir", include_str!("../model.mlir")).unwrap();
    std::fs::write("plan.toml", include_str!("../seeds/plan/indices.toml")).unwrap();
    let last = format!("\n{{\"arguments\": [\"--version\"], \"requestId\": {LAST_ID}}}\n");
    let responses = shardwright::serve_requests(&[data, last.as_bytes()].concat());
    std::env::set_current_dir(home).unwrap();

    let read = |line| serde_json::from_str::<Value>(line).expect("a response is one line of JSON");
    let responses = Vec::from_iter(str::from_utf8(&responses).unwrap().lines().map(read));
    assert!(responses.iter().all(|response| response["requestId"].is_i64()));
    let answers = responses.iter().filter(|it| it["requestId"] == LAST_ID && it["exitCode"] == 0);
    assert_eq!(answers.count(), 1, "the last request has one answer");
    Corpus::Keep
});
