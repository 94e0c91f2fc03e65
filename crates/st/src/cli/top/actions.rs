//! Writing, renaming, merging and ending from the dashboard, and carrying a form out.

use anyhow::{Context, Result, bail, ensure};
use st_core::ids::TerminalId;
use st_core::review::{MergeResult, SubjectKind, counted};
use st_core::wire::{ControlKind, Reply, Request, Value};
use st_link::session::{Lost, Session};

use super::desk::Desk;
use super::fleet::{Mail, Outcome};
use super::form::{Field, Form, Purpose, StartField};
use super::preview::{Content, Tab};
use super::start::start;
use crate::remote::runtime;

impl Desk {
    pub fn session(&self, source: usize) -> Result<Session> {
        ensure!(!self.is_under_agent(), "A program under an agent may only look.");
        let source = &self.sources[source];
        source.session().cloned().with_context(|| format!("{} is out of reach.", source.name()))
    }

    /// The selected terminal's source, id and name, or a message that says why there is none.
    pub fn selected_terminal(&mut self) -> Option<(usize, TerminalId, String)> {
        let row = self.row()?;
        let found = self.session(row.source).and_then(|_| {
            Ok((
                row.source,
                row.terminal_id().context("That is in no st terminal.")?,
                row.name.clone(),
            ))
        });
        found.map_err(|error| self.complain(error.to_string())).ok()
    }

    pub fn ask_for_message(&mut self) {
        if let Some((source, id, name)) = self.selected_terminal() {
            let fields = vec![Field::new("", "")];
            self.form =
                Some(Form::new(format!("Message to {name}"), source, Purpose::Message(id), fields));
        }
    }

    pub fn ask_for_name(&mut self) {
        if let Some((source, id, name)) = self.selected_terminal() {
            let fields = vec![Field::new("", "")];
            self.form = Some(Form::new(
                format!("New name for {name}"),
                source,
                Purpose::Rename(id),
                fields,
            ));
        }
    }

    pub fn ask_to_kill(&mut self) {
        if let Some((source, id, name)) = self.selected_terminal() {
            let question = Some(format!("End {name}, with its program and all that it started?"));
            self.form = Some(Form {
                question,
                ..Form::new("Kill".into(), source, Purpose::Kill(id), vec![])
            });
        }
    }

    /// Only the diff that is on the screen is merged.
    pub fn look_before_merging(&mut self) {
        if self.selected_terminal().is_some() {
            self.show_tab(Tab::Diff);
            self.update_preview();
            match self.preview.content {
                Content::Diff(..) => self.ask_to_merge(),
                _ => self.to_merge = Some(self.preview.number),
            }
        }
    }

    pub fn ask_to_merge(&mut self) {
        let (Content::Diff(diff, _), Some(row)) = (&self.preview.content, self.row()) else {
            return;
        };
        let Some(target) = diff.target.as_ref().filter(|_| diff.kind == SubjectKind::Worktree)
        else {
            return self.complain("Only a worktree that st made from a branch can be merged here.");
        };
        let files = counted(diff.files.len(), "file");
        let question = Some(format!("Merge {} into {target}? It changes {files}.", diff.name));
        let purpose = Purpose::Merge { diff: diff.id.clone() };
        self.form =
            Some(Form { question, ..Form::new("Merge".into(), row.source, purpose, vec![]) });
    }

    /// The form stays until the outcome is known, so that a refusal loses nothing that was written.
    pub fn submit(&mut self, squash: bool) {
        let Some(mut form) = self.form.take() else { return };
        let is_field = |control: u32| {
            let choice = self.card().and_then(|card| card.controls.get(control as usize));
            choice.is_some_and(|it| matches!(it.kind, ControlKind::Field { .. }))
        };
        match &form.purpose {
            Purpose::Words { card, control }
                if is_field(*control) && self.card().is_some_and(|it| it.id == *card) =>
            {
                return self.enter(*control, Value::Text(form.text(0).into()));
            }
            Purpose::Merge { .. } => {}
            _ if squash => return self.form = Some(form),
            _ => {}
        }
        let work = self.work(&form, squash);
        (form.busy, form.problem) = (self.begin(work), None);
        form.problem = self.message.take().map(|message| message.text);
        self.form = Some(form);
    }

    fn work(
        &self,
        form: &Form,
        squash: bool,
    ) -> Result<std::pin::Pin<Box<dyn Future<Output = Result<Outcome>> + Send>>> {
        let machine = form.fields.get(StartField::Machine as usize);
        let source = machine.map_or(form.source, Field::chosen);
        let (session, text) = (self.session(source)?, form.text(0).to_owned());
        let (request, said) = match form.purpose.clone() {
            Purpose::Start { setup } => {
                let machine = self.sources[source].machine.as_ref().map(|it| it.name.clone());
                return Ok(Box::pin(start(session, machine, form.clone(), setup)));
            }
            Purpose::Words { card, control } => {
                let answered = self.answer(source, card, control, Some(text))?;
                return Ok(Box::pin(async {
                    answered.await.map(|_| Outcome::Said("Answered.".into()))
                }));
            }
            Purpose::Message(terminal) => {
                ensure!(!text.trim().is_empty(), "Write something first.");
                let seq = self.last_action + 1;
                let (stamp, id, force) = (session.stamp(seq), None, None);
                (Request::Send { terminal, seq, text, enter: true, stamp, id, force }, "Sent.")
            }
            Purpose::Rename(terminal) => {
                (Request::Rename { terminal, name: text.trim().into() }, "Renamed.")
            }
            Purpose::Kill(terminal) => (Request::End { terminal }, "Ended."),
            Purpose::Merge { diff } => (Request::Merge { diff, squash, message: None }, ""),
        };
        let asked = session.ask(request);
        Ok(Box::pin(async move {
            Ok(Outcome::Said(match asked.await? {
                Reply::Merge { merge: MergeResult::Merged { target, .. } } => {
                    format!("Merged into {target}. st discard removes the worktree.")
                }
                Reply::Merge { merge: MergeResult::Conflict { target, files, .. } } => bail!(
                    "Nothing was merged: it conflicts with {target} in {}. st merge --ask has its agent resolve that.",
                    files.join(", ")
                ),
                _ => said.into(),
            }))
        }))
    }

    /// Gives the action's number, if it could begin.
    pub fn begin(
        &mut self,
        work: Result<impl Future<Output = Result<Outcome>> + Send + 'static>,
    ) -> Option<u32> {
        let work = work.map_err(|error| self.complain(format!("{error:#}"))).ok()?;
        self.last_action += 1;
        let (number, mailbox) = (self.last_action, self.mailbox.clone());
        runtime().spawn(async move { mailbox.post(Mail::Done(number, work.await)) });
        Some(number)
    }

    pub fn finish(&mut self, number: u32, outcome: Result<Outcome>) {
        let form = self.form.take_if(|form| form.busy == Some(number));
        let form = form.map(|form| Form { busy: None, ..form });
        let outcome = outcome.map_err(|error| match error.is::<Lost>() {
            true => "The connection was lost, so it may or may not have been done.".into(),
            false => format!("{error:#}"),
        });
        match (outcome, form) {
            (Ok(Outcome::Said(said)), _) => self.say(said),
            (Ok(Outcome::Started(term)), form) => {
                self.say(format!("Started {term}."));
                self.to_select = form.and(term.rsplit(':').next().map(String::from));
            }
            (Ok(Outcome::NeedsApproval(setup)), Some(form)) => {
                let question = Some(format!(
                    "This project's .st.toml sets a new worktree up with:\n\n{setup}\n\n\
                     Run that, now and in this project's later worktrees?"
                ));
                let purpose = Purpose::Start { setup: Some(setup) };
                self.form = Some(Form { question, purpose, focus: 0, ..form });
            }
            (Ok(Outcome::NeedsApproval(_)), None) => self.complain("Nothing was started."),
            (Err(problem), Some(mut form)) if !form.fields.is_empty() => {
                if let Purpose::Start { setup } = &mut form.purpose {
                    (*setup, form.focus) = (None, form.focus.min(form.fields.len() - 1));
                }
                self.form = Some(Form { problem: Some(problem), question: None, ..form });
            }
            (Err(problem), _) => self.complain(problem),
        }
    }
}
