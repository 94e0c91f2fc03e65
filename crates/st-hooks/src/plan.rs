//! From the files as they are to the files as they should be, with no I/O.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::command::St;
use crate::editor::{Edited, Editor};
use crate::receipt::Receipt;
use crate::set::{Goal, Survey};
use crate::source::{Fault, Source};
use crate::status::Standing;

pub type Receipts = BTreeMap<PathBuf, Receipt>;

pub struct Plan {
    /// Where things stood.
    pub survey: Survey,
    pub before: Vec<Source>,
    pub after: Vec<Source>,
    pub notes: Vec<String>,
    /// The receipts that these files have from now on.
    pub receipts: Receipts,
}

impl Plan {
    pub fn new(
        editor: &dyn Editor,
        st: St,
        goal: Goal,
        before: Vec<Source>,
        receipts: &Receipts,
    ) -> Result<Self, Fault> {
        let survey = editor.survey(st, &before)?;
        let acts = match goal {
            Goal::Install => survey.standing != Standing::Newer,
            Goal::Update => survey.standing == Standing::Outdated,
            Goal::Uninstall => true,
        };
        let after = before.clone();
        let mut plan = Self { survey, before, after, notes: Vec::new(), receipts: Receipts::new() };
        if !acts {
            return Ok(plan);
        }
        if goal == Goal::Uninstall {
            return Ok(Self { after: originals(editor, st, &plan.before, receipts)?, ..plan });
        }
        Edited { files: plan.after, notes: plan.notes } = editor.edit(st, goal, &plan.before)?;
        plan.with_receipts(editor, st, receipts)
    }

    /// A plan for an edit to something other than hooks, which `editor` takes out along with them.
    pub fn leading_to(
        after: Vec<Source>,
        editor: &dyn Editor,
        st: St,
        before: Vec<Source>,
        receipts: &Receipts,
    ) -> Result<Self, Fault> {
        let survey = editor.survey(st, &before)?;
        Self { survey, before, after, notes: Vec::new(), receipts: Receipts::new() }
            .with_receipts(editor, st, receipts)
    }

    /// An edit that leaves nothing of st's goes all the way back to the originals.
    fn with_receipts(
        mut self,
        editor: &dyn Editor,
        st: St,
        receipts: &Receipts,
    ) -> Result<Self, Fault> {
        let originals = originals(editor, st, &self.before, receipts)?;
        let left = editor.edit(st, Goal::Uninstall, &self.after)?.files;
        if left.iter().zip(&self.after).all(|(left, after)| left.content == after.content) {
            return Ok(Self { after: originals, ..self });
        }
        for (at, original) in originals.iter().enumerate() {
            self.receipts
                .extend(Receipt::new(&left[..=at], original).map(|it| (original.path.clone(), it)));
        }
        Ok(self)
    }

    /// Each file that changes, before and after.
    pub fn changes(&self) -> impl Iterator<Item = (&Source, &Source)> {
        self.before
            .iter()
            .zip(&self.after)
            .filter(|(before, after)| before.content != after.content)
    }

    pub fn is_empty(&self) -> bool {
        self.changes().next().is_none()
    }

    /// A unified diff.
    pub fn diff(&self) -> String {
        let name = |file: &Source| match file.content {
            Some(_) => file.path.display().to_string(),
            None => "/dev/null".into(),
        };
        let diff = |(before, after): (&Source, &Source)| {
            let [old, new] = [before, after].map(|it| it.content.as_deref().unwrap_or_default());
            let lines = similar::TextDiff::from_lines(old, new);
            lines.unified_diff().header(&name(before), &name(after)).to_string()
        };
        self.changes().map(diff).collect()
    }
}

/// The files without st.
fn originals(
    editor: &dyn Editor,
    st: St,
    files: &[Source],
    receipts: &Receipts,
) -> Result<Vec<Source>, Fault> {
    let left = editor.edit(st, Goal::Uninstall, files)?.files;
    let original = |at: usize| {
        // A file with nothing of st's in it is the user's as it stands, whatever it once was.
        let receipt =
            receipts.get(&left[at].path).filter(|_| left[at].content != files[at].content);
        receipt.and_then(|it| it.redeem(&left[..=at])).unwrap_or_else(|| left[at].clone())
    };
    Ok((0..left.len()).map(original).collect())
}
