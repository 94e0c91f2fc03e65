//! The scans of the last report, so that the next reads only what has been written since.
//!
//! The file is a heading, a hash of the rest, and then each scan: its id and facts as JSON, and its
//! requests as bytes. One that is damaged or of another version is passed over, and made afresh.

use std::collections::HashMap;
use std::path::PathBuf;

use st_os::dirs::Dirs;
use st_os::files::{Durability, read_bounded, replace_private};

use crate::scan::{Facts, Figures, Origin, Request, Scan};

/// Its number is raised whenever a transcript would be read differently.
const HEADING: &[u8] = b"st usage 1\n";
const MAX_BYTES: u64 = 1 << 30;
const REQUEST: usize = 36;
const FIGURES: [Figures; 5] =
    [Figures::Unrecorded, Figures::Missing, Figures::Conflicting, Figures::Partial, Figures::Whole];
const ORIGINS: [Origin; 3] = [Origin::Distinct, Origin::Own, Origin::Copied];

fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("usage.cache")
}

pub fn load(dirs: &Dirs) -> HashMap<String, Scan> {
    read_bounded(&path(dirs), MAX_BYTES).ok().and_then(|bytes| decode(&bytes)).unwrap_or_default()
}

/// Without it the next report is only slower, so a failure is no error.
pub fn save<'a>(dirs: &Dirs, scans: impl Iterator<Item = (String, &'a Scan)>) {
    if let (Ok(()), Some(bytes)) = (dirs.create(), encode(scans)) {
        let _ = replace_private(&path(dirs), &bytes, Durability::Cached);
    }
}

fn encode<'a>(scans: impl Iterator<Item = (String, &'a Scan)>) -> Option<Vec<u8>> {
    let mut bytes = [HEADING, &[0; blake3::OUT_LEN]].concat();
    let start = bytes.len();
    for (id, scan) in scans {
        let facts = serde_json::to_vec(&(id, &scan.facts)).ok()?;
        for length in [facts.len(), scan.requests.len()] {
            bytes.extend(u32::try_from(length).ok()?.to_le_bytes());
        }
        bytes.extend(facts);
        for it in &scan.requests {
            bytes.extend(it.key.to_le_bytes());
            for number in it.counters.into_iter().chain([it.second, it.hour_writes]) {
                bytes.extend(number.to_le_bytes());
            }
            bytes.extend([it.model, it.figures as u8, it.origin as u8, it.surcharge_percent]);
        }
    }
    let hash = blake3::hash(&bytes[start..]);
    bytes[HEADING.len()..start].copy_from_slice(hash.as_bytes());
    Some(bytes)
}

fn decode(bytes: &[u8]) -> Option<HashMap<String, Scan>> {
    let (hash, mut rest) = bytes.strip_prefix(HEADING)?.split_first_chunk()?;
    (blake3::hash(rest).as_bytes() == hash).then_some(())?;
    let mut scans = HashMap::new();
    while !rest.is_empty() {
        let (length, count) = (number(&mut rest)? as usize, number(&mut rest)? as usize);
        let (id, facts): (String, Facts) =
            serde_json::from_slice(rest.split_off(..length)?).ok()?;
        let (stored, _) = rest.split_off(..count.checked_mul(REQUEST)?)?.as_chunks();
        let mut requests = Vec::with_capacity(count);
        for bytes in stored {
            requests.push(request(bytes)?);
        }
        scans.insert(id, Scan { facts, requests });
    }
    Some(scans)
}

fn request(bytes: &[u8; REQUEST]) -> Option<Request> {
    let (key, mut rest) = bytes.split_first_chunk()?;
    let mut next = || number(&mut rest);
    let (counters, second, hour_writes) = ([next()?, next()?, next()?, next()?], next()?, next()?);
    let [model, figures, origin, surcharge_percent] = next()?.to_le_bytes();
    let (figures, origin) =
        (*FIGURES.get(usize::from(figures))?, *ORIGINS.get(usize::from(origin))?);
    let key = u64::from_le_bytes(*key);
    Some(Request { key, second, counters, hour_writes, model, figures, origin, surcharge_percent })
}

fn number(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*number))
}
