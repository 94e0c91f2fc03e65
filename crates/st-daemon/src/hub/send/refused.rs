//! Why a message was not typed, or not submitted.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum Refused {
    #[error(
        "a dialog or a menu is open there, where a letter or Enter would pick a choice whatever the \
         text says, so nothing was typed; read it with st read, and answer it with st answer \
         or, for a menu, with --key"
    )]
    DialogOpen,
    #[error(
        "st does not see the agent's prompt box there, and a menu or a form may have the keyboard, \
         so nothing was typed; look with st read, then close it with --key Esc or send with --force"
    )]
    Unrecognised,
    #[error(
        "the agent there has not shown its prompt box yet, so nothing was typed; look with st \
         read, then try again or send with --force"
    )]
    NotStarted,
    #[error(
        "the agent's prompt box is in shell mode, where the text would run as a command, so \
         nothing was typed; leave that mode with --key Esc, or send with --force"
    )]
    ShellMode,
    #[error(
        "the agent's prompt box already holds a draft, which would be sent along, so nothing was \
         typed; st send clears it with --key C-u, or adds to it with --force"
    )]
    Draft,
    #[error(
        "tmux copies keys there to another pane, which may hold an agent, so nothing was typed; \
         turn synchronize-panes off"
    )]
    SharedKeys,
    #[error(
        "a dialog may be open there, and a program under an agent may not answer it; a person must"
    )]
    NotForAgents,
    #[error("a program under an agent may not use --force; a person must")]
    ForceIsForPeople,
    #[error(
        "a dialog opened there, or someone else typed, after the text was typed, so Enter was not \
         pressed; look with st read"
    )]
    Interrupted,
    #[error(
        "the text was typed but did not show in the agent's prompt box, so Enter was not pressed; \
         look with st read"
    )]
    NotShown,
    #[error(
        "the text and Enter were typed, but the agent has not taken them; look with st read \
         before you send again"
    )]
    NotTaken,
}
