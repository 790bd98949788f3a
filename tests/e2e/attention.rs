use crate::harness::Sandbox;

fn with_hook() -> Sandbox {
    let kward = Sandbox::new();
    let hook = r#"echo \"$KWARD_EVENT $KWARD_JOB $KWARD_STATE ${KWARD_EXIT_CODE:-none} $KWARD_TAB_NAME $KWARD_COMMAND\" >> project/events"#;
    kward.write(".kward/config.json", format!(r#"{{"notify": {{"command": "{hook}"}}}}"#));
    kward
}

#[test]
fn a_job_that_ends_in_another_tab_marks_it_and_notifies_the_terminal() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.run("!echo watched");
    terminal.submit("!read -r _ < gate; exit 3");
    terminal.send("\x1bt");
    terminal.wait_for("[2 project-2]");
    kward.open_gate();
    terminal.wait_for("1 project ✗");
    terminal.wait_for_bytes("\x1b]9;Kward: Exit 3 in tab 1: read -r _ < gate; exit 3\x1b\\");
    assert_eq!(terminal.received().matches("\x1b]9;").count(), 1);
}

#[test]
fn a_window_in_the_background_is_notified_of_its_own_tab() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("\x1b[O!true");
    terminal.wait_for_bytes("\x1b]9;Kward: Done in tab 1: true");
}

#[test]
fn the_command_gets_the_facts_of_what_nobody_saw_and_never_runs_them() {
    let kward = with_hook();
    kward.ok(&["run", "--", "true"]);
    kward.ok(&["stop", &kward.start("sleep 99")]);
    kward.start("exit 4 # $(touch project/ran)");
    kward.wait_for_file("events", "ended 3 failed 4 project exit 4 # $(touch project/ran)\n");
    assert!(!kward.project.join("ran").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_password_or_a_question_shows_as_waiting_and_a_slow_step_does_not() {
    let kward = with_hook();
    kward.write_program("slow", "printf 'Is this slow? '; sleep 99");
    kward.write_program("password", "stty -echo; printf 'Password: '; read -r _; sleep 99");
    kward.write_program("question", "echo 'Your name:'; read -r _; sleep 99");
    kward.write_program("menu", "stty raw; printf '? Pick one'; sleep 99");
    kward.wait_for_screen(&kward.start("slow"), "slow?");
    let mut events = String::new();
    for (id, program) in (2..).zip(["password", "question", "menu"]) {
        kward.start(program);
        events += &format!("waiting {id} running none project {program}\n");
        kward.wait_for_file("events", &events);
    }
    let states = || {
        kward
            .ok(&["jobs"])
            .lines()
            .skip(1)
            .map(|row| row.split_whitespace().nth(2).unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(states(), ["running", "waiting", "waiting", "waiting"]);
    kward.attach().wait_for("[1 project ?]");
    kward.type_into("3", "me\n");
    crate::harness::wait_until("the answer to count", || {
        states() == ["running", "waiting", "running", "waiting"]
    });
}
