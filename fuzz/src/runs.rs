//! What comes out of a sandbox, and what a provider sends back.

use std::fs;

use st_gate::apis::meter::Meter;
use st_gate::ledger::Endpoint;
use st_run::guests::Subagents;
use st_run::guests::claude::Claude;
use st_run::observe::Sources;

/// A reply is billed the same however the network cuts it up.
pub fn events(reply: &[u8]) {
    for api in st_gate::apis::ALL {
        let billed = |piece: usize| {
            let mut meter = Meter::new(api.reader());
            reply.chunks(piece).for_each(|chunk| meter.feed(chunk));
            meter.finish()
        };
        assert_eq!(billed(1 + reply.len() % 7), billed(usize::MAX));
    }
}

/// The gate passes nothing that a whole parser would not take for a JSON object, and a request that
/// it has given a ceiling has that ceiling.
pub fn requests(body: &[u8]) {
    let request = hyper::Request::post("/models/m:generateContent").body(()).unwrap();
    let (head, ()) = request.into_parts();
    for api in st_gate::apis::ALL {
        let inspect = |body: &[u8]| api.inspect(Endpoint::Messages, &head, body);
        let Ok(bounded) = inspect(body) else { continue };
        let _: std::collections::HashMap<String, &serde_json::value::RawValue> =
            serde_json::from_slice(body).unwrap();
        let capped = api.rewrite(&bounded, body, Some(77)).unwrap();
        assert!(inspect(capped.as_bytes()).unwrap().facts.ceiling().is_some_and(|it| it <= 77));
    }
}

/// The parts are the root's transcript, a child's, and the hooks.
pub fn transcripts(input: &[u8]) {
    let dir = tempfile::tempdir().unwrap();
    let files = ["root.jsonl", "agent-a2e6259e87a3bc43b.jsonl", "hooks.jsonl"].into_iter();
    let mut paths = files.zip(crate::parts(input)).map(|(name, content)| {
        fs::write(dir.path().join(name), content).unwrap();
        dir.path().join(name)
    });
    let (root, children) = (paths.next().unwrap(), Vec::from_iter(paths.next()));
    let sources = Sources { root, children, hooks: paths.next(), session_id: None };
    if let Ok(observed) = Claude.observe(&sources) {
        assert_eq!(observed.usage.is_some(), observed.unknown.is_empty());
    }
}
