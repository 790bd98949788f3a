use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::harness::{Outcome, Sandbox, has, is_alive, signal, wait_until};

/// A `systemctl` that only records its arguments.
fn with_fake_systemctl(status: u8) -> Sandbox {
    let kward = Sandbox::new();
    kward.write_program(
        "systemctl",
        &format!("echo \"$*\" >> ~/calls; echo no bus >&2; exit {status}"),
    );
    kward
}

#[test]
fn ten_clients_that_start_at_once_get_one_daemon() {
    let kward = Sandbox::new();
    let clients: Vec<_> = (0..10)
        .map(|_| {
            kward
                .command(&["run", "-d", "--", "sleep", "99"])
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        })
        .collect();
    assert!(clients.into_iter().all(|mut client| client.wait().unwrap().success()));
    assert_eq!(kward.json(&["jobs"]).as_array().unwrap().len(), 10);
    Outcome::of(&mut kward.program("kwardd", &[]), b"")
        .assert_refused(1, "a daemon already serves");
}

#[test]
fn the_same_daemon_is_found_without_its_socket_file_or_a_runtime_folder() {
    let kward = Sandbox::new();
    Outcome::of(
        kward.command(&["run", "-d", "--", "sleep", "99"]).env("XDG_RUNTIME_DIR", &kward.project),
        b"",
    );
    let before = kward.json(&["daemon", "status"]);
    fs::remove_file(kward.socket()).unwrap();
    assert_eq!(kward.job("1")["state"], "running");
    assert_eq!(kward.json(&["daemon", "status"]), before);
}

#[test]
fn status_and_stop_never_start_the_daemon_and_stop_spares_running_jobs() {
    let kward = Sandbox::new();
    kward.kward(&["daemon", "status"]).assert_refused(1, "not running");
    assert_eq!(kward.ok(&["daemon", "stop"]), "The daemon is not running.\n");
    assert!(!kward.socket().exists());

    let job = kward.start("trap '' HUP; echo re$?; sleep 99");
    kward.wait_for_screen(&job, "re0");
    let (pid, status) =
        (kward.job(&job)["pid"].as_i64().unwrap(), kward.json(&["daemon", "status"]));
    assert_eq!(
        (&status["version"], &status["socket"]),
        (&kward_proto::VERSION.into(), &kward.socket().to_str().into())
    );
    kward.kward(&["daemon", "stop"]).assert_refused(1, "--force");
    assert!(is_alive(pid));
    kward.ok(&["daemon", "stop", "--force"]);
    wait_until("all to end", || {
        ![pid, status["pid"].as_i64().unwrap(), status["worker_pid"].as_i64().unwrap()]
            .into_iter()
            .any(is_alive)
    });
    assert_eq!(kward.start("true"), "2", "ids are not reused");
}

#[test]
fn state_is_private_to_its_user() {
    let kward = Sandbox::new();
    Outcome::of(&mut kward.program("sh", &["-c", "umask 0; kward run -- echo logged"]), b"");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let files = Sandbox::files_in(&kward.state_folder());
    assert!(kward.has_on_disk("logged"));
    for file in files.iter().chain([&kward.socket()]) {
        assert_eq!((mode(file), mode(file.parent().unwrap())), (0o600, 0o700), "{file:?}");
    }
}

#[test]
fn a_job_that_is_killed_ends_alone() {
    let kward = Sandbox::new();
    let (victim, other) = (kward.start("sleep 99"), kward.start("sleep 99"));
    signal(kward.job(&victim)["pid"].as_i64().unwrap(), Signal::SIGKILL);
    assert_eq!(kward.kward(&["wait", &victim]).status, 137);
    assert_eq!(kward.job(&other)["state"], "running");
    assert!(include_str!("../../systemd/kwardd.service").contains("\nOOMPolicy=continue\n"));
}

#[test]
fn install_writes_units_that_systemd_accepts_and_uninstall_removes_them() {
    if !has(&["systemd-analyze"]) {
        return;
    }
    let kward = with_fake_systemctl(0);
    let said = kward.ok(&["service", "install"]);
    let user = nix::unistd::User::from_uid(nix::unistd::getuid()).unwrap().unwrap().name;
    let lingers = std::path::Path::new("/var/lib/systemd/linger").join(&user).exists();
    assert_eq!(said.contains(&format!("loginctl enable-linger {user}")), !lingers, "{said}");
    assert_eq!(
        fs::read_to_string(kward.home.join("calls")).unwrap(),
        "--user daemon-reload\n--user enable --now kwardd.socket kwardd.service\n"
    );

    let installed = kward.home.join(".config/systemd/user");
    assert!(
        fs::read_to_string(installed.join("kwardd.service"))
            .unwrap()
            .contains(env!("CARGO_BIN_EXE_kwardd"))
    );
    fs::create_dir_all(kward.home.join(".cargo/bin")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_kwardd"), kward.home.join(".cargo/bin/kwardd"))
        .unwrap();
    for folder in [installed.as_path(), concat!(env!("CARGO_MANIFEST_DIR"), "/systemd").as_ref()] {
        let mut verify = kward.program(
            "systemd-analyze",
            &["--user", "--man=no", "verify", "./kwardd.service", "./kwardd.socket"],
        );
        let outcome =
            Outcome::of(verify.current_dir(folder).env("XDG_RUNTIME_DIR", &kward.home), b"");
        assert!(outcome.status == 0 && !outcome.stderr.contains("kwardd"), "{outcome:?}");
    }
    kward.ok(&["service", "uninstall"]);
    assert_eq!(Sandbox::files_in(&installed), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_client_asks_systemd_first_and_manages_without_it() {
    let kward = with_fake_systemctl(1);
    assert!(kward.ok(&["service", "install"]).contains("not enabled (no bus)"));
    assert_eq!(kward.ok(&["run", "--", "echo", "served"]), "served\n");
    assert!(
        fs::read_to_string(kward.home.join("calls"))
            .unwrap()
            .ends_with("--user start kwardd.socket kwardd.service\n")
    );
}

#[test]
fn the_daemon_takes_a_passed_socket_and_reports_that_it_is_ready() {
    if !has(&["systemd-socket-activate"]) {
        return;
    }
    let kward = Sandbox::new();
    let notify = UnixDatagram::bind(kward.home.join("notify")).unwrap();
    notify.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let variable = format!("NOTIFY_SOCKET={}/notify", kward.home.display());
    let arguments = [
        "-l",
        kward.socket().to_str().unwrap(),
        "-E",
        &variable,
        "-E",
        "HOME",
        env!("CARGO_BIN_EXE_kwardd"),
    ]
    .map(String::from);
    let mut activator = kward
        .program("systemd-socket-activate", &[])
        .args(arguments)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the socket", || std::os::unix::net::UnixStream::connect(kward.socket()).is_ok());

    let mut message = [0; 64];
    let length = notify.recv(&mut message).unwrap();
    assert_eq!(message[..length].trim_ascii(), b"READY=1");
    assert_eq!(kward.json(&["daemon", "status"])["pid"], activator.id());
    assert_eq!(
        kward.ok(&["run", "-c", "echo ${LISTEN_FDS-none} ${NOTIFY_SOCKET-none}"]),
        "none none\n"
    );
    kward.ok(&["daemon", "stop"]);
    assert!(activator.wait().unwrap().success());
    assert!(kward.socket().exists(), "the socket is systemd's to remove");
}
