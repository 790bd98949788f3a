use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use kward_proto::agent::AgentCommand;
use kward_proto::codec::{self, Decoder, MAX_REPLY, MAX_REQUEST};
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::preamble::{self, Preamble};
use kward_proto::request::{Reply, Request};
use kward_proto::screen::Size;
use kward_proto::session::{Action, Attach, Command, Launch, Target, Update};
use kward_proto::tab::{Draft, Mode};

use crate::harness::{Sandbox, Terminal};

#[test]
fn a_watcher_sees_everything_and_changes_nothing() {
    let kward = Sandbox::new();
    Terminal::open(kward.command(&["attach", "--read-only"]), 80, 24)
        .wait_for("there is no tab to watch");
    let mut owner = kward.attach();
    owner.submit("!echo up$?; read -r line; echo got $line; stty size; exit 1");
    owner.wait_for("up0");
    owner.send("\x1bq");
    owner.wait_for_exit();
    let watcher = Terminal::open(kward.command(&["attach", "--read-only"]), 60, 20).drawn();
    assert!(watcher.wait_for("up0").contains("read-only"));
    watcher.send("typed\r\x03\x1dx\x1bt");
    watcher.wait_for("attach without --read-only");
    kward.type_into("1", "own\n");
    watcher.wait_for("got own\n24 80");
    watcher.submit("!touch made");
    watcher.wait_for("attach without --read-only");
    assert!(kward.ok(&["jobs"]).contains("exit 1") && !kward.project.join("made").exists());
    assert_eq!(kward.json(&["tabs"]).as_array().unwrap().len(), 1);
}

#[test]
fn the_daemon_enforces_it_whatever_the_client_sends() {
    let kward = Sandbox::new();
    let job = kward.start("read -r line; echo got $line");
    let commands = [
        Command::Start(Launch::Card, "true".into()),
        Command::Stop(Some(JobId(1))),
        Command::CloseTab { force: true },
        Command::Agent(AgentCommand::RunLine("true".into())),
    ];
    let others = [
        Action::Keys(JobId(1), b"sneaked\n".into()),
        Action::Draft(Draft { text: "sneaked".into(), cursor: 0 }),
        Action::Remember { mode: Mode::Chat, line: "sneaked".into(), is_question: false },
    ];
    let attach = Attach {
        origin: Origin { env: Vec::new(), ..Origin::current() },
        target: Target::LastUsed,
        size: Size::DEFAULT,
        tty: String::new(),
        is_read_only: true,
        is_remote: false,
    };
    let mut bytes = Preamble::ours().to_bytes().to_vec();
    codec::encode(&Request::Attach(attach), MAX_REQUEST, &mut bytes).unwrap();
    others
        .into_iter()
        .chain(commands.map(Action::Command))
        .for_each(|action| codec::encode(&action, MAX_REQUEST, &mut bytes).unwrap());
    let (mut socket, mut decoder, mut answers) =
        (UnixStream::connect(kward.socket()).unwrap(), Decoder::new(MAX_REPLY), Vec::new());
    socket.write_all(&bytes).unwrap();
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    socket.read_to_end(&mut answers).unwrap();
    for &byte in &answers[preamble::LEN..] {
        decoder.space()[0] = byte;
        decoder.filled(1);
    }
    assert_eq!(decoder.decode(), Ok(Some(Reply::Done)));
    let updates = std::iter::from_fn(|| decoder.decode::<Vec<Update>>().unwrap()).flatten();
    assert_eq!(updates.filter(|update| matches!(update, Update::Outcome(Err(_)))).count(), 4);

    kward.type_into(&job, "own\n");
    assert_eq!(kward.ok(&["logs", "-f", &job]), "own\ngot own\n");
    assert!(
        !kward.attach().wait_for("got own").contains("sneaked") && !kward.has_on_disk("sneaked")
    );
}
