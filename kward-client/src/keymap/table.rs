//! The one table of key bindings. It feeds dispatch, the prefix menu, help and the docs.

use crate::buffer::Motion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Prefix,
    NewTab,
    Tab(usize),
    NextTab,
    PreviousTab,
    Detach,
    Background,
    Stop,
    Scrollback,
    Help,
    Submit,
    NewLine,
    Complete,
    CompleteBack,
    SearchHistory,
    Cancel,
    DeleteOrLeave,
    Dismiss,
    Clear,
    Reveal,
    PageUp,
    PageDown,
    Go(Motion),
    Delete(Motion),
    Kill(Motion),
    Yank,
    Transpose,
    Undo,
    SelectCard,
    RunWindow,
    Answer(bool),
    Edit(Edit),
    OnCard(OnCard),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCard {
    Above,
    Below,
    Enter,
    Rerun,
    Stop,
    Send,
    Attach,
    Preview,
    Dismiss,
    Copy,
    Taller,
    EarlierRun,
    LaterRun,
    Search,
    Select,
    PageUp,
    PageDown,
    Latest,
    Back,
}

/// What only the editor does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Save,
    Quit,
    Find,
    FindNext,
    FindPrevious,
    Redo,
    Copy,
    Cut,
    Paste,
    SelectAll,
    Top,
    Bottom,
}

/// Where a binding applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Also while a program has the keys.
    Always,
    Composer,
    /// There, the composer's keys for moving and deleting apply as well.
    Editor,
    /// On a selected card, where nothing is typed and so plain letters can be bound.
    Card,
}

impl Scope {
    /// Whether one key could be meant for both.
    pub fn meets(self, other: Self) -> bool {
        self == other || self == Self::Always || other == Self::Always
    }
}

pub struct Binding {
    /// Its key in the config's `keys`.
    pub name: &'static str,
    pub action: Action,
    pub scope: Scope,
    pub(super) defaults: &'static [&'static str],
    pub help: &'static str,
}

const fn always(
    name: &'static str,
    action: Action,
    defaults: &'static [&'static str],
    help: &'static str,
) -> Binding {
    Binding { name, action, scope: Scope::Always, defaults, help }
}

const fn composer(
    name: &'static str,
    action: Action,
    defaults: &'static [&'static str],
    help: &'static str,
) -> Binding {
    Binding { scope: Scope::Composer, ..always(name, action, defaults, help) }
}

const fn editor(
    name: &'static str,
    edit: Edit,
    defaults: &'static [&'static str],
    help: &'static str,
) -> Binding {
    Binding { scope: Scope::Editor, ..always(name, Action::Edit(edit), defaults, help) }
}

const fn card(
    name: &'static str,
    action: OnCard,
    defaults: &'static [&'static str],
    help: &'static str,
) -> Binding {
    Binding { scope: Scope::Card, ..always(name, Action::OnCard(action), defaults, help) }
}

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    always("prefix", Action::Prefix, &["ctrl+]"], "Open the menu; twice sends the key to the program"),
    always("new_tab", Action::NewTab, &["alt+t", "prefix t"], "New tab"),
    always("tab_1", Action::Tab(1), &["alt+1", "prefix 1"], "Go to tab 1"),
    always("tab_2", Action::Tab(2), &["alt+2", "prefix 2"], "Go to tab 2"),
    always("tab_3", Action::Tab(3), &["alt+3", "prefix 3"], "Go to tab 3"),
    always("tab_4", Action::Tab(4), &["alt+4", "prefix 4"], "Go to tab 4"),
    always("tab_5", Action::Tab(5), &["alt+5", "prefix 5"], "Go to tab 5"),
    always("tab_6", Action::Tab(6), &["alt+6", "prefix 6"], "Go to tab 6"),
    always("tab_7", Action::Tab(7), &["alt+7", "prefix 7"], "Go to tab 7"),
    always("tab_8", Action::Tab(8), &["alt+8", "prefix 8"], "Go to tab 8"),
    always("tab_9", Action::Tab(9), &["alt+9", "prefix 9"], "Go to tab 9"),
    always("next_tab", Action::NextTab, &["ctrl+tab", "prefix n"], "Next tab"),
    always("previous_tab", Action::PreviousTab, &["ctrl+shift+tab", "prefix p"], "Previous tab"),
    always("detach", Action::Detach, &["alt+q", "prefix d"], "Detach"),
    always("background", Action::Background, &["alt+z", "prefix z"], "Leave the job running"),
    always("stop", Action::Stop, &["prefix x"], "Stop the job"),
    always("scrollback", Action::Scrollback, &["prefix ["], "Scroll, search, copy"),
    always("help", Action::Help, &["prefix ?"], "Help"),
    composer("submit", Action::Submit, &["enter"], "Run the line, or send it to the agent"),
    composer("new_line", Action::NewLine, &["ctrl+j", "shift+enter", "alt+enter"], "New line"),
    composer("complete", Action::Complete, &["tab"], "Complete, or take the next candidate"),
    composer("complete_back", Action::CompleteBack, &["shift+tab"], "Take the candidate before"),
    composer("search_history", Action::SearchHistory, &["ctrl+r"], "Search history"),
    composer("cancel", Action::Cancel, &["ctrl+c"], "Cancel the agent's reply, or discard the line"),
    composer("delete_or_leave", Action::DeleteOrLeave, &["ctrl+d"], "Delete; on an empty line, leave the shell or detach"),
    composer("dismiss", Action::Dismiss, &["esc"], "Close the list, or jump to the latest output"),
    composer("clear", Action::Clear, &["ctrl+l"], "Clear transient output"),
    composer("reveal", Action::Reveal, &["alt+r"], "Show or fold private output"),
    composer("select_card", Action::SelectCard, &["alt+up"], "Select a card"),
    composer("run_window", Action::RunWindow, &["ctrl+o"], "Open the Run window"),
    composer("allow", Action::Answer(true), &["alt+y"], "Allow what the agent asks; on an empty line, y does too"),
    composer("decline", Action::Answer(false), &["alt+n"], "Decline it; on an empty line, n does too"),
    composer("page_up", Action::PageUp, &["pageup"], "Scroll up"),
    composer("page_down", Action::PageDown, &["pagedown"], "Scroll down"),
    composer("up", Action::Go(Motion::Up), &["up", "ctrl+p"], "Line above, or older command"),
    composer("down", Action::Go(Motion::Down), &["down", "ctrl+n"], "Line below, or newer command"),
    composer("left", Action::Go(Motion::Left), &["left", "ctrl+b"], "Back a character"),
    composer("right", Action::Go(Motion::Right), &["right", "ctrl+f"], "Forward a character, or take the suggestion"),
    composer("word_left", Action::Go(Motion::WordLeft), &["alt+left", "ctrl+left", "alt+b"], "Back a word"),
    composer("word_right", Action::Go(Motion::WordRight), &["alt+right", "ctrl+right", "alt+f"], "Forward a word"),
    composer("line_start", Action::Go(Motion::LineStart), &["home", "ctrl+a"], "Start of the line"),
    composer("line_end", Action::Go(Motion::LineEnd), &["end", "ctrl+e"], "End of the line"),
    composer("backspace", Action::Delete(Motion::Left), &["backspace", "ctrl+h", "shift+backspace"], "Delete back"),
    composer("delete", Action::Delete(Motion::Right), &["delete"], "Delete forward"),
    composer("kill_argument", Action::Kill(Motion::ArgumentLeft), &["ctrl+w"], "Cut back to a blank"),
    composer("kill_word_left", Action::Kill(Motion::WordLeft), &["alt+backspace", "ctrl+backspace"], "Cut the word before"),
    composer("kill_word_right", Action::Kill(Motion::WordRight), &["alt+d"], "Cut the word after"),
    composer("kill_to_start", Action::Kill(Motion::LineStart), &["ctrl+u"], "Cut to the start of the line"),
    composer("kill_to_end", Action::Kill(Motion::LineEnd), &["ctrl+k"], "Cut to the end of the line"),
    composer("yank", Action::Yank, &["ctrl+y"], "Paste what was cut"),
    composer("transpose", Action::Transpose, &["ctrl+t"], "Swap two characters"),
    composer("undo", Action::Undo, &["ctrl+_", "ctrl+/", "ctrl+z"], "Undo"),
    card("card_above", OnCard::Above, &["up", "alt+up"], "The card above"),
    card("card_below", OnCard::Below, &["down", "alt+down"], "The card below"),
    card("card_enter", OnCard::Enter, &["enter"], "Type into it; if it has ended, read its output"),
    card("card_rerun", OnCard::Rerun, &["r"], "Run, or rerun"),
    card("card_stop", OnCard::Stop, &["x"], "Stop"),
    card("card_send", OnCard::Send, &["s"], "Send its output to the agent"),
    card("card_attach", OnCard::Attach, &["a"], "Attach it to your next message, or take it off"),
    card("card_preview", OnCard::Preview, &["p"], "Preview what would be sent"),
    card("card_dismiss", OnCard::Dismiss, &["d"], "Dismiss a Run card"),
    card("card_copy", OnCard::Copy, &["c"], "Copy the run on view"),
    card("card_taller", OnCard::Taller, &["e"], "Make the box taller, or shorter again"),
    card("card_earlier_run", OnCard::EarlierRun, &["["], "Earlier run"),
    card("card_later_run", OnCard::LaterRun, &["]"], "Later run"),
    card("card_search", OnCard::Search, &["/"], "Search its output"),
    card("card_select", OnCard::Select, &["v"], "Select lines"),
    card("card_page_up", OnCard::PageUp, &["pageup"], "Scroll up inside it"),
    card("card_page_down", OnCard::PageDown, &["pagedown"], "Scroll down inside it"),
    card("card_latest", OnCard::Latest, &["end"], "Jump to the latest output"),
    card("card_back", OnCard::Back, &["esc", "ctrl+c"], "Back to the composer"),
    editor("save", Edit::Save, &["ctrl+s"], "Save"),
    editor("quit", Edit::Quit, &["ctrl+q"], "Quit"),
    editor("find", Edit::Find, &["ctrl+f"], "Search"),
    editor("find_next", Edit::FindNext, &["ctrl+g", "f3"], "Next match"),
    editor("find_previous", Edit::FindPrevious, &["ctrl+r", "shift+f3"], "Match before"),
    editor("redo", Edit::Redo, &["ctrl+y", "ctrl+shift+z"], "Redo"),
    editor("copy", Edit::Copy, &["ctrl+c"], "Copy the selection"),
    editor("cut", Edit::Cut, &["ctrl+x"], "Cut the selection"),
    editor("paste", Edit::Paste, &["ctrl+v"], "Paste what was cut or copied"),
    editor("select_all", Edit::SelectAll, &["ctrl+a"], "Select all"),
    editor("top", Edit::Top, &["ctrl+home"], "Start of the file"),
    editor("bottom", Edit::Bottom, &["ctrl+end"], "End of the file"),
];
