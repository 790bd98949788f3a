//! Pins the bytes of every message. A difference means that `PROTOCOL` must be raised.

use std::fmt::{Debug, Write};
use std::time::{Duration, SystemTime};

use kward_proto::agent::*;
use kward_proto::codec::{self, Decoder, FrameError, MAX_REQUEST};
use kward_proto::ids::{JobId, TabId, TabRef};
use kward_proto::job::*;
use kward_proto::preamble::{PROTOCOL, Preamble};
use kward_proto::request::*;
use kward_proto::screen::*;
use kward_proto::session::*;
use kward_proto::tab::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

const JOB: JobId = JobId(300);
const SIZE: Size = Size { cols: 80, rows: 24 };

fn origin() -> Origin {
    Origin { cwd: "/w".into(), env: vec![("A".into(), "b".into())], umask: 0o22 }
}

fn suggested() -> Suggested {
    Suggested { title: "t".into(), by: Agent { name: "a".into(), via: Via::Tab(TabId(2)) } }
}

fn job() -> JobInfo {
    let to = Agent { name: "m".into(), via: Via::Mcp };
    let sent = Sent { to, at: SystemTime::UNIX_EPOCH, lines: 7, was_running: true, masked: 1 };
    JobInfo {
        id: JOB,
        tab: TabId(2),
        card: JobId(299),
        run: 2,
        is_from_cli: true,
        waiting: Some(Waiting::Question),
        kind: Kind::Card,
        command: "ls".into(),
        cwd: "/w".into(),
        state: State::Failed,
        exit_code: Some(3),
        pid: Some(44),
        started_at: SystemTime::UNIX_EPOCH + Duration::from_secs(5),
        duration: Some(Duration::from_secs(6)),
        privacy: Privacy::Folded,
        notes: vec!["n".into()],
        sharing: Sharing { suggested: Some(suggested()), sent: vec![sent] },
    }
}

fn tab() -> TabInfo {
    TabInfo {
        id: TabId(2),
        name: "t".into(),
        workspace: "/w".into(),
        mode: Mode::Shell,
        shell_cwd: "/s".into(),
        foreground: Some(JOB),
        activity: Activity { running: 1, waiting: 2, unseen: 3, unseen_failed: 4 },
        agent: AgentActivity::Asking,
    }
}

fn screen() -> ScreenUpdate {
    let modes = InputModes {
        paste: true,
        mouse: MouseTracking::Drags,
        mouse_encoding: MouseEncoding::Sgr,
        kitty_flags: 7,
        ..InputModes::default()
    };
    let cursor = Cursor { row: 1, col: 2, visible: true, shape: 5 };
    let state = ScreenState {
        size: SIZE,
        used_rows: 3,
        cursor,
        modes,
        alternate: false,
        takeover: true,
        title: "t".into(),
        wrapped: vec![1],
    };
    ScreenUpdate::Changed(ScreenChange { state, rows: vec![(1, "r".into())] })
}

fn lines() -> Lines {
    Lines { start: 9, lines: vec!["l".into()] }
}

fn draft() -> Draft {
    Draft { text: "d".into(), cursor: 1 }
}

fn requests() -> Vec<Request> {
    let attach = |target| {
        Request::Attach(Attach {
            origin: origin(),
            target,
            size: SIZE,
            tty: "/t".into(),
            is_read_only: true,
            is_remote: false,
        })
    };
    let run = |program| {
        Request::Run(Run {
            token: 7,
            origin: origin(),
            tab: Some(TabRef::Position(1)),
            program,
            size: Some(SIZE),
            piped_input: true,
            is_followed: false,
        })
    };
    let mcp = |call| Request::Mcp(Mcp { origin: origin(), client: "c".into(), call });
    vec![
        mcp(McpCall::Suggest { command: "c".into(), title: "t".into() }),
        mcp(McpCall::Wait { card: JOB, seconds: 5 }),
        mcp(McpCall::Read { job: JOB, first_line: Some(1), count: None }),
        mcp(McpCall::Search { job: JOB, pattern: "p".into() }),
        attach(Target::LastUsed),
        attach(Target::Tab(TabRef::Name("t".into()))),
        Request::Tabs,
        Request::Jobs { all: true },
        run(Program::Argv(vec!["ls".into()])),
        run(Program::Line("ls".into())),
        run(Program::ShellLine("ls".into())),
        Request::Logs(Logs { job: JOB, last: Some(5), follow: Follow::Screen, from: None }),
        Request::Wait(vec![JOB]),
        Request::Stop(vec![JOB]),
        Request::Input(Input { job: JOB, bytes: vec![0xff] }),
        Request::Pipe(JOB),
        Request::Resize(JOB, SIZE),
        Request::Screen(JOB),
        Request::Status,
        Request::Shutdown,
        Request::Search(Search { pattern: "p".into(), is_literal: true, ignores_case: false }),
    ]
}

fn replies() -> Vec<Reply> {
    vec![
        Reply::Refused("r".into()),
        Reply::Done,
        Reply::Note("n".into()),
        Reply::Tabs(vec![tab()]),
        Reply::Jobs(vec![(job(), 1)]),
        Reply::Started(JOB),
        Reply::Output(vec![0xff]),
        Reply::Screen(screen()),
        Reply::Alert(Alert::Clipboard("eA==".into())),
        Reply::Asks(Some(Waiting::Password), "p".into()),
        Reply::Ended { exit_code: 3 },
        Reply::Status { pid: 1, worker_pid: 2, store_problem: None },
        Reply::Lines(vec![0xff], Position { line: 1, column: 2, crashes: 3 }),
    ]
}

fn commands() -> Vec<Command> {
    vec![
        Command::Start(Launch::Card, "ls".into()),
        Command::SetMode(Mode::Shell),
        Command::Foreground(Some(JOB)),
        Command::Background,
        Command::Stop(None),
        Command::Clear,
        Command::TogglePrivateOutput,
        Command::NewTab("f".into()),
        Command::SwitchTab(TabRef::Id(TabId(2))),
        Command::CloseTab { force: true },
        Command::RenameTab("t".into()),
        Command::MoveTab(Place::At(3)),
        Command::Sync,
        Command::Rerun(JOB),
        Command::Show(JOB),
        Command::FetchScrollback(JOB),
        Command::ListJobs,
        Command::Agent(AgentCommand::Retry),
    ]
}

fn agent_commands() -> Vec<AgentCommand> {
    use AgentCommand::*;
    let with_text = [Say, Ask, Model, RunLine].map(|command| command("t".into()));
    let with_job = [Send, Attach, Preview, Run, Dismiss].map(|command| command(JOB));
    let others = [
        Retry,
        Cancel,
        NewConversation,
        OfferBlocks,
        Refresh,
        Answer(JOB, true),
        Switch(kward_proto::agent::Switch::ForwardOwn, true),
    ];
    [&with_text[..], &with_job, &others].concat()
}

fn entries() -> Vec<Entry> {
    let with_text = [Entry::Question, Entry::Remark, Entry::Problem, Entry::Prepared]
        .map(|entry| entry("t".into()));
    let others = [
        Entry::Reply { agent: "a".into(), text: "t".into() },
        Entry::Approval(Approval { agent: "a".into(), wish: Wish::Read("f".into()) }),
        Entry::RunCard(RunCard {
            command: "c".into(),
            cwd: "/w".into(),
            suggested: suggested(),
            hold: Some(Hold::Risky),
        }),
        Entry::Dismissed(suggested().by),
    ];
    [with_text, others].concat()
}

fn actions() -> Vec<Action> {
    vec![
        Action::Command(Command::Sync),
        Action::Keys(JOB, vec![0xff]),
        Action::Typed,
        Action::Draft(draft()),
        Action::Resize(SIZE),
        Action::Outer(OuterTerminal {
            foreground: Some([1, 2, 3]),
            background: None,
            kitty_keyboard: true,
        }),
        Action::FetchLines(JOB, 1..2),
        Action::FetchOlderCards,
        Action::Hidden(vec![JOB]),
        Action::Focus(true),
        Action::Received,
        Action::Remember { mode: Mode::Shell, line: "l".into(), is_question: true },
        Action::Complete(Launch::Oneoff, "l".into()),
    ]
}

fn updates() -> Vec<Update> {
    vec![
        Update::Tabs(vec![tab()]),
        Update::Opened(TabId(2), draft()),
        Update::Card(job(), vec![JOB]),
        Update::Jobs(vec![(job(), 1)]),
        Update::Attention(job()),
        Update::Shown(JOB),
        Update::Entry(JOB, Entry::Remark("r".into())),
        Update::Appended(JOB, "a".into()),
        Update::Agent(AgentState {
            name: Some("n".into()),
            approval: Some(JOB),
            offers: vec![Offer { command: "c".into(), title: "t".into(), card: None }],
            switches: Switches { forward_own: true, ..Switches::default() },
            ..AgentState::default()
        }),
        Update::Preview("t".into(), "p".into()),
        Update::Models { choices: vec!["m".into()], is_first: true },
        Update::Prepared(TabId(2), "p".into()),
        Update::Called(TabId(2), "c".into()),
        Update::CompleteFrom(Some(JOB)),
        Update::Removed(JOB),
        Update::Frame(Frame {
            job: JOB,
            kept: 1..10,
            recent: lines(),
            screen: ScreenUpdate::Closed,
        }),
        Update::Lines(JOB, lines()),
        Update::Scrollback(JOB, lines()),
        Update::Outcome(Err("e".into())),
        Update::Notice("n".into()),
        Update::Alert(Alert::Bell),
        Update::Unread("u".into()),
        Update::Closed("c".into()),
        Update::History(History { chat: vec!["c".into()], shell: vec!["s".into()] }),
        Update::Remembered(Mode::Shell, "l".into()),
        Update::Completions(
            "l".into(),
            Completions {
                replaced: 1,
                shared: "s".into(),
                candidates: vec![Candidate { label: "a".into(), text: "b".into() }],
                total: 2,
            },
        ),
    ]
}

/// A line for each message, after checking that it reads back, even a byte at a time.
fn listing<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    kind: &str,
    messages: Vec<T>,
) -> String {
    let mut text = String::new();
    for message in messages {
        let (mut bytes, mut decoder) = (Vec::new(), Decoder::new(MAX_REQUEST));
        codec::encode(&message, MAX_REQUEST, &mut bytes).unwrap();
        for &byte in &bytes {
            assert_eq!(decoder.decode::<T>(), Ok(None));
            decoder.space()[0] = byte;
            decoder.filled(1);
        }
        assert_eq!(decoder.decode().unwrap().as_ref(), Some(&message));
        let name: String =
            format!("{message:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        writeln!(text, "{kind}::{name} {hex}").unwrap();
    }
    text
}

#[test]
fn the_bytes_of_each_message_are_pinned() {
    let now = [
        format!("protocol {PROTOCOL}\n"),
        listing("Request", requests()),
        listing("Reply", replies()),
        listing("Action", actions()),
        listing("Command", commands()),
        listing("AgentCommand", agent_commands()),
        listing("Entry", entries()),
        listing("Update", updates()),
    ]
    .concat();
    assert!(now == include_str!("wire.txt"), "raise PROTOCOL, then make wire.txt read:\n{now}");
}

#[test]
fn the_preamble_never_changes() {
    let (preamble, bytes) = (
        Preamble { protocol: 258, version: "1.2.3".into() },
        *b"KWARD\0\x01\x021.2.3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
    );
    assert_eq!((preamble.to_bytes(), Preamble::parse(&bytes)), (bytes, Some(preamble)));
}

#[test]
fn an_oversized_message_is_refused_before_it_is_sent() {
    let mut out = vec![1];
    assert_eq!(
        codec::encode(&"too long", 4, &mut out),
        Err(FrameError::TooLarge { size: 9, limit: 4 })
    );
    assert_eq!(out, [1]);
}
