//! Each target gives any bytes to a parser, and panics if what must always hold does not.

mod agents;
mod conversations;
mod review;
mod runs;
mod settings;
mod terminals;

pub type Target = (&'static str, fn(&[u8]));

pub const TARGETS: [Target; 14] = [
    ("hook", agents::hook),
    ("states", agents::states),
    ("conversations", conversations::transcript),
    ("config", conversations::config),
    ("settings", settings::install_and_uninstall),
    ("git", review::git_output),
    ("project", review::project),
    ("screen", terminals::screen),
    ("keys", terminals::keys),
    ("status", terminals::status_format),
    ("frames", terminals::frames),
    ("events", runs::events),
    ("requests", runs::requests),
    ("transcripts", runs::transcripts),
];

/// Inputs that stand for several files or steps are split at this byte.
fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|byte| *byte == b'\x0c')
}

#[cfg(test)]
mod tests {
    use std::fs;

    /// `inputs` holds each target's seeds, and all that once made it fail.
    #[test]
    fn every_kept_input_passes() {
        for (name, target) in super::TARGETS {
            let inputs: Vec<_> = fs::read_dir(format!("inputs/{name}")).unwrap().collect();
            assert!(!inputs.is_empty());
            for input in inputs {
                let path = input.unwrap().path();
                eprintln!("{}", path.display());
                target(&fs::read(path).unwrap());
            }
        }
    }
}
