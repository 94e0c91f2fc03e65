//! Reading the flags on an agent's command line.

/// The arguments before any `--`, each with its place in the command.
pub fn options(command: impl IntoIterator<Item = String>) -> impl Iterator<Item = (usize, String)> {
    command.into_iter().enumerate().skip(1).take_while(|(_, word)| word != "--")
}

/// Each value of a flag, with the place after it.
pub fn values(
    command: impl IntoIterator<Item = String>,
    long: &str,
    short: Option<&str>,
) -> Vec<(usize, String)> {
    let (mut options, mut values) = (options(command), Vec::new());
    while let Some((at, word)) = options.next() {
        let joined = word.strip_prefix(long).and_then(|rest| rest.strip_prefix('='));
        let joined = joined.or_else(|| Some(word.strip_prefix(short?)?.trim_start_matches('=')));
        if word == long || Some(word.as_str()) == short {
            values.extend(options.next().map(|(at, value)| (at + 1, value)));
        } else if let Some(value) = joined {
            values.push((at + 1, value.into()));
        }
    }
    values
}
