//! What commands on another computer ask for. They get what they would get here, and no more.

use std::io::Read;
use std::time::Duration;

use st_core::ids::TerminalId;
use st_core::listing::PromptKind;
use st_core::wire::{Card, Effect, FailureCode, NewCommand, Pick, Reply, Request, Stamp};
use st_review::task::{self, InWorktree, Task};
use st_term::environment::login::{self, For};
use st_term::launch::Spec;
use st_term::protocol::{self, Refusal};
use st_term::size::Size;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::failure::{DeviceResult, Failure};
use super::session::Outbox;
use super::typing::HELD_UP;
use super::{Devices, conversations, directories, terminals};
use crate::hub::{Hub, Message, Sender};

/// How long a prompt has to show a dialog that can be answered.
const DRAWING: Duration = Duration::from_secs(4);
const LOOK_PAUSE: Duration = Duration::from_millis(10);
/// A page of a patch, and the end of a terminal's text that is sent.
const PAGE_BYTES: u64 = 1 << 20;

/// Gives the request back if it is not one of these.
pub async fn carry_out(
    devices: &Devices,
    outbox: &Outbox,
    request: Request,
) -> Result<DeviceResult, Request> {
    let hub = &devices.0.hub;
    let is_late = |stamp: &Stamp| devices.0.messages.is_late(&stamp.at);
    Ok(match request {
        Request::SendKeys { stamp, .. }
        | Request::AnswerPrompt { stamp, .. }
        | Request::StartCommand { stamp, .. }
            if is_late(&stamp) =>
        {
            Err(Failure::new(FailureCode::Late, "It was held up on the way, so nothing was done."))
        }
        Request::SendKeys { terminal, text, keys, enter, force, .. } => {
            let message = Message { text, keys, enter, force, stands_alone: false };
            let sent = unless_gone(outbox, hub.send(&terminal, message, Sender::Script)).await;
            sent.map(|()| Reply::Done)
        }
        Request::AnswerPrompt { terminal, prompts, pick, text, .. } => {
            answer(devices, outbox, &terminal, &prompts, &pick, text).await
        }
        Request::StartCommand { new, .. } => start(hub, new).await,
        Request::Wait { terminal, states, turn } => {
            let agent = unless_gone(outbox, hub.wait(terminal, states, turn)).await;
            agent.map(|agent| Reply::State { state: agent.state })
        }
        Request::ReadScreen { terminal, history } => read_screen(hub, &terminal, history).await,
        Request::WholeReply { of } => conversations::whole_reply(hub, &of).await,
        Request::Patch { diff, exact, from } => patch(devices, &diff, exact, from).await,
        other => return Err(other),
    })
}

/// Nothing more is typed, and nothing waited for, once the command has given up.
async fn unless_gone<T>(
    outbox: &Outbox,
    work: impl Future<Output = anyhow::Result<T>>,
) -> DeviceResult<T> {
    tokio::select! {
        biased;
        () = outbox.closed() => Err(Failure::new(FailureCode::Late, HELD_UP)),
        outcome = work => Ok(outcome?),
    }
}

/// Answers whichever of `prompts` the screen shows, and no other.
async fn answer(
    devices: &Devices,
    outbox: &Outbox,
    terminal: &TerminalId,
    prompts: &[String],
    pick: &Pick,
    text: Option<String>,
) -> DeviceResult {
    let (hub, dialogs) = (&devices.0.hub, &devices.0.dialogs);
    let listing = hub.fresh_listing().await;
    let listed = listing.terminals.iter().find(|it| it.id == *terminal);
    let listed = listed.ok_or_else(|| Failure::new(FailureCode::NotFound, "it has gone"))?;
    if listed.run_id.is_some() {
        return Err(Refusal::Contained.into());
    }
    let (offered, give_up) = (dialogs.watch(), Instant::now() + DRAWING);
    let refuse = |code, why: &str| Err(Failure::new(code, format!("{why}, so nothing was typed")));
    loop {
        // The card is read first, so that it cannot be newer than the prompts.
        let card = offered.borrow().card(terminal).cloned();
        let open = hub.listing().borrow().terminals.iter().find(|it| it.id == *terminal).cloned();
        let listed = open.and_then(|it| it.agent).map(|it| it.prompts).unwrap_or_default();
        if listed.iter().any(|it| it.kind == PromptKind::Limit && prompts == [it.id.clone()]) {
            return refuse(FailureCode::Invalid, "it waits for a limit to be raised");
        }
        let open = hub.agent(terminal).map(|agent| agent.prompts).unwrap_or_default();
        if !open.iter().any(|it| prompts.contains(&it.id)) || outbox.is_closed() {
            return refuse(FailureCode::Stale, "that prompt is no longer open");
        }
        let is_meant = |card: &Card| match &card.prompt {
            Some(shown) => prompts.contains(shown),
            None => open.iter().all(|it| prompts.contains(&it.id)),
        };
        match card {
            Some(card) if !card.controls.is_empty() && is_meant(&card) => {
                return match pick.on(&card, text) {
                    Ok(answer) => {
                        hub.expect_reaction(terminal);
                        dialogs.answer(&card.id, answer).await
                    }
                    Err(why) => Err(Failure::invalid(format!(
                        "{why}, so nothing was typed{}",
                        choices(&card)
                    ))),
                };
            }
            _ if Instant::now() < give_up => sleep(LOOK_PAUSE).await,
            Some(Card { reason: Some(reason), .. }) => {
                return Err(Failure::new(
                    FailureCode::Stale,
                    format!("nothing was typed: {reason}"),
                ));
            }
            _ => return refuse(FailureCode::Stale, "the screen does not show that prompt"),
        }
    }
}

fn choices(card: &Card) -> String {
    let usable = (1..).zip(&card.controls).filter(|(_, it)| it.effect != Effect::Terminal);
    let choices: Vec<_> = usable.map(|(number, it)| format!("{number} {}", it.label)).collect();
    let reason = card.reason.as_ref().map(|it| format!(". {it}")).unwrap_or_default();
    format!("; the choices are: {}{reason}", choices.join(" · "))
}

async fn start(hub: &Hub, new: NewCommand) -> DeviceResult {
    let cwd = directories::resolve(&new.cwd, &st_os::dirs::home()?);
    let (dirs, has_prompt) = (hub.dirs().clone(), new.prompt.is_some());
    let start = move || {
        st_os::darwin::check_privacy(&cwd)?;
        let purpose = if new.command.is_empty() { For::Shell } else { For::Program };
        let login = login::ask(&dirs, &cwd, purpose);
        let size = new.size.map(|it| Size { cols: it.cols, rows: it.rows }.clamped());
        let spec = Spec {
            name: new.name,
            command: new.command.into_iter().map(Into::into).collect(),
            cwd: cwd.into(),
            size: size.unwrap_or_default(),
            ..Spec::default()
        };
        let approve = |_: &str| new.approve_setup.clone();
        let worktree = new.worktree.then_some(InWorktree {
            branch: new.branch.as_deref(),
            base: new.base.as_deref(),
            approve: &approve,
            is_watched: false,
        });
        task::start(&dirs, spec.with_login(login), Task { prompt: new.prompt.as_deref(), worktree })
    };
    let task::Started { record, to_type, notes } = spawn_blocking(start).await??;
    if has_prompt {
        hub.expect_turn(record.id.clone()).await;
    }
    hub.fresh_listing().await;
    if let Some(text) = to_type {
        hub.type_first_prompt(record.id.clone(), text, Sender::Script)?;
    }
    Ok(Reply::TaskStarted { terminal: record.id, notes })
}

async fn read_screen(hub: &Hub, terminal: &TerminalId, history: bool) -> DeviceResult {
    let mut holder = terminals::holder(hub, terminal).await?;
    let protocol::Event::Screen(screen) = holder.ask(&protocol::Request::Read { history }).await?
    else {
        return Err(st_term::client::Unanswered::OutOfTurn.into());
    };
    let start =
        screen.text.ceil_char_boundary(screen.text.len().saturating_sub(PAGE_BYTES as usize));
    Ok(Reply::Screen {
        text: screen.text[start..].into(),
        cut: start > 0,
        exit_code: screen.exit_code,
    })
}

async fn patch(devices: &Devices, diff: &str, exact: bool, from: u32) -> DeviceResult {
    let review = devices.0.reviews.find(diff)?;
    let read = move || {
        let (mut git, mut page) = (review.patch(exact).spawn()?, Vec::new());
        if let Some(mut patch) = git.stdout.take() {
            std::io::copy(&mut patch.by_ref().take(from.into()), &mut std::io::sink())?;
            patch.take(PAGE_BYTES).read_to_end(&mut page)?;
        }
        // With more to come, git ends on its closed pipe.
        let (more, ended) = (page.len() as u64 == PAGE_BYTES, git.wait()?);
        anyhow::ensure!(more || ended.success(), "git could not print the diff");
        Ok(Reply::Patch { bytes: st_link::base64url::encode(page), more })
    };
    Ok(spawn_blocking(read).await??)
}
