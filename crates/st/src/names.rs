//! Which terminal a person means by less than its whole name.

use anyhow::{Result, bail};
use st_core::agent::AgentKind;
use st_core::text::one_line;

/// By its id or name, then by the start of an id, and then by the start of a name. `names` gives
/// the id and the name of each.
pub fn find<'a, T>(
    all: &'a [T],
    names: impl Fn(&T) -> (&str, &str),
    wanted: &str,
) -> Result<Option<&'a T>> {
    if let Some(exact) = all.iter().find(|it| names(it).0 == wanted || names(it).1 == wanted) {
        return Ok(Some(exact));
    }
    let starts = |text: &str| !wanted.is_empty() && text.starts_with(wanted);
    let mut found: Vec<_> = all.iter().filter(|it| starts(names(it).0)).collect();
    if found.is_empty() {
        found.extend(all.iter().filter(|it| starts(names(it).1)));
    }
    // st calls a second `api` either `api-2` or `api-codex`, so `api` means one that has ended.
    let is_namesake = |name: &str| {
        let end = name.strip_prefix(wanted).and_then(|rest| rest.strip_prefix('-'));
        end.is_some_and(|end| end.parse::<u32>().is_ok() || end.parse::<AgentKind>().is_ok())
    };
    let listed = one_line(&Vec::from_iter(found.iter().map(|it| names(it).1)).join(", "));
    match found[..] {
        [] => Ok(None),
        [only] if is_namesake(names(only).1) => {
            bail!("no terminal is called \"{}\", though there is {listed}", one_line(wanted))
        }
        [only] => Ok(Some(only)),
        _ => bail!("{} could be any of {listed}; give more of it", one_line(wanted)),
    }
}
