//! Agents' transcripts, and the setting that guards them.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::LazyLock;

use st_core::agent::AgentKind;
use st_core::time::Timestamp;
use st_daemon::config::Config;
use st_gate::prices::Prices;
use st_transcript::Reader;
use st_usage::status_line::Status;
use st_usage::{Account, Session};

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
    usage(input);
}

/// Every agent's count is the same whether it reads the lines at once or as they are written.
fn usage(input: &[u8]) {
    static PRICES: LazyLock<Prices> = LazyLock::new(|| Prices::built_in().unwrap());
    for agent in AgentKind::ALL {
        let session = || Session::new(Account { agent, directory: "input".into() }, String::new());
        let (mut file, mut following, mut whole) =
            (tempfile::tempfile().unwrap(), session(), session());
        following.update_from(&file);
        for line in input.split_inclusive(|byte| *byte == b'\n') {
            file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(line)).unwrap();
            following.update_from(&file);
        }
        whole.update_from(&file);
        assert_eq!(following.usage(&PRICES), whole.usage(&PRICES));
    }
    Status::extract(input, Timestamp(0));
}

pub fn config(input: &[u8]) {
    if let Err(error) = Config::parse(&String::from_utf8_lossy(input), Path::new("config.toml")) {
        assert!(error.to_string().starts_with("config.toml, line "));
    }
}
