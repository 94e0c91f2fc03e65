//! Counting each request once, however many transcripts hold it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasherDefault, Hasher};

use crate::scan::{Origin, Request, Scan};

/// For keys that are hashes already.
#[derive(Default)]
struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64(self.0 ^ u64::from(*byte)));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Leaves each request in one scan alone: that of the session which made it, or else of the one
/// that ended first. So a copy counts only where its original is gone.
pub fn drop_repeats(scans: &mut [&mut Scan]) {
    let mut order = Vec::from_iter(0..scans.len());
    order.sort_by_key(|at| scans[*at].requests.last().map(|request| request.second));
    let count = scans.iter().map(|scan| scan.requests.len()).sum();
    let mut first: HashMap<u64, (u32, u32), BuildHasherDefault<Mixer>> =
        HashMap::with_capacity_and_hasher(count, Default::default());
    let mut repeats = vec![Vec::new(); scans.len()];
    for takes_copies in [false, true] {
        for &at in &order {
            for index in 0..scans[at].requests.len() {
                let request: Request = scans[at].requests[index];
                if (request.origin == Origin::Copied) != takes_copies {
                    continue;
                }
                match first.entry(request.key) {
                    Entry::Vacant(place) => drop(place.insert((at as u32, index as u32))),
                    Entry::Occupied(_) if request.origin == Origin::Distinct => {}
                    Entry::Occupied(place) => {
                        let (scan, original) = *place.get();
                        scans[scan as usize].requests[original as usize].absorb(&request);
                        repeats[at].push(index);
                    }
                }
            }
        }
    }
    for (scan, mut repeats) in scans.iter_mut().zip(repeats).filter(|(_, it)| !it.is_empty()) {
        repeats.sort_unstable();
        let (mut repeats, mut indices) = (repeats.into_iter().peekable(), 0..);
        scan.requests.retain(|_| indices.next().is_none_or(|at| repeats.next_if_eq(&at).is_none()));
    }
}
