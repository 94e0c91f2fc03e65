//! Agents' transcripts, and the setting that guards them.

use std::io::Write;
use std::path::Path;

use st_core::agent::AgentKind;
use st_daemon::config::Config;
use st_transcript::Reader;

/// Every agent's reader takes the same lines, and gives the same items however they are paged.
pub fn transcript(input: &[u8]) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    for agent in AgentKind::ALL {
        let open = || Reader::of_file(agent, "input", file.try_clone().unwrap()).unwrap();
        let (whole, mut reader, mut paged) = (Vec::from_iter(open()), open(), Vec::new());
        loop {
            let page = reader.page(1 + input.len() % 3, usize::MAX, |_| ());
            paged.extend(page.items.into_iter().rev());
            if !page.more {
                break;
            }
        }
        assert!(paged.iter().map(|it| &it.id).eq(whole.iter().map(|it| &it.id)));
        for mut item in whole {
            item.cut_to(5);
            assert!(item.texts().all(|text| text.len() <= 5));
        }
    }
}

pub fn config(input: &[u8]) {
    if let Err(error) = Config::parse(&String::from_utf8_lossy(input), Path::new("config.toml")) {
        assert!(error.to_string().starts_with("config.toml, line "));
    }
}
