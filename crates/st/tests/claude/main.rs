//! The real Claude Code, in its TUI, against a scripted provider.

/// Runs each of `scenarios` on Claude Code as each of `builds`.
macro_rules! on_each {
    ($builds:tt: $($scenario:ident),+ $(,)?) => { $(on_each!(@one $scenario $builds);)+ };
    (@one $scenario:ident [$($build:ident),+]) => {
        mod $scenario {
            $(#[test]
            fn $build() {
                super::$scenario(&crate::rig::Rig::$build());
            })+
        }
    };
}

mod dialogs;
mod helpers;
mod listing;
mod reading;
mod repaint;
mod restart;
mod rig;
mod scripting;
mod sessions;
mod turns;
mod typing;
