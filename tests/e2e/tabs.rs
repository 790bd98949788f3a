use crate::harness::{Outcome, Sandbox, Terminal, is_alive, wait_until};

#[test]
fn tabs_are_named_moved_and_reached_by_number_name_key_or_click() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("/tab name api\r/tab new\r/tab name web ui\r/tab new\r/tab move 1");
    terminal.wait_for("[1 project]  2 api   3 web ui");
    for (keys, active) in [
        ("/tab 3\r", "[3 web"),
        ("/tab api\r", "[2 api]"),
        ("\x1dn", "[3 web"),
        ("\x1b[9;5u", "[1 project]"),
        ("\x1dp", "[3 web"),
        ("/tab move left\r", "[2 web"),
    ] {
        terminal.send(keys);
        terminal.wait_for(active);
    }
    terminal.click("3 api");
    terminal.wait_for("[3 api]");
    assert_eq!(terminal.run("!echo $KWARD_TAB"), "Done\n@1");
    terminal.submit("/tab 9");
    terminal.wait_for("there is no tab 9");
    assert_eq!(kward.ok(&["tabs"]).lines().nth(2), Some("2    web ui   0        ~/project"));
    Terminal::open(kward.command(&["attach", "web ui"]), 80, 24).wait_for("[2 web");
}

#[test]
fn a_folder_gets_the_tab_of_its_nearest_workspace_and_a_job_its_own() {
    let kward = Sandbox::new();
    let run_in = |folder: &str, line: &str| {
        let folder = kward.write(&format!("{folder}/file"), "").parent().unwrap().to_owned();
        Outcome::of(kward.command(&["run", "-c", line]).current_dir(folder), b"").stdout
    };
    let tabs = ["project/inner", "project", "project/inner/deep", "project/other", "project-2"]
        .map(|folder| run_in(folder, "echo $KWARD_TAB"));
    assert_eq!(tabs.concat(), "@1\n@2\n@1\n@2\n@3\n");
    assert_eq!(
        run_in("project-2", "cd ../project; kward run -c 'echo $KWARD_TAB' </dev/null | cat"),
        "@3\n"
    );
}

#[test]
fn marks_show_running_ended_and_failed_until_a_key_is_pressed_there() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.send("\x1bt\x1bt\x1bt");
    terminal.wait_for("[4 project-4]");
    for (tab, line) in [("1", "sleep 99"), ("2", "true"), ("3", "false")] {
        kward.ok(&["run", "-d", "--tab", tab, "-c", line]);
    }
    terminal.wait_for("1 project ●   2 project-2 ✓   3 project-3 ✗");
    terminal.send("\x1b3\x1b4");
    terminal.wait_for("2 project-2 ✓   3 project-3  [4");
}

#[test]
fn each_tab_keeps_its_draft() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.send("first draft\x1b[D\x1btsecond\x1b1X");
    terminal.wait_for(" › first drafXt\n");
    terminal.send("\x1b2");
    terminal.wait_for(" › second\n");
}

#[test]
fn closing_a_tab_with_running_jobs_asks_first_and_removes_its_logs() {
    let kward = Sandbox::new();
    let job = kward.start("seq -f logged%g 100; sleep 99");
    let pid = kward.job(&job)["pid"].as_i64().unwrap();
    wait_until("the log", || kward.has_on_disk("logged1"));
    let mut terminal = kward.attach();
    terminal.submit("\x1bt\x1b1/tab close");
    terminal.wait_for("Close this tab and end its 1 running job?");
    terminal.send("n");
    terminal.wait_until_gone("Close this tab");
    assert!(is_alive(pid));
    terminal.send("/tab close\ry");
    terminal.wait_for("[1 project-2]");
    wait_until("the job and its log to go", || !is_alive(pid) && !kward.has_on_disk("logged1"));
    terminal.submit("/tab close");
    assert_eq!(terminal.wait_for_exit(), 0);
    terminal.wait_for("the last tab was closed");
}

#[test]
fn a_project_under_a_tab_on_the_home_folder_can_have_its_own() {
    let kward = Sandbox::new();
    assert_eq!(
        Outcome::of(kward.command(&["run", "--", "true"]).current_dir(&kward.home), b"").status,
        0
    );
    let terminal = Terminal::open(kward.command(&[]), 200, 24);
    terminal.wait_for("`/tab new project` opens one");
    for (folder, cause) in [("nowhere", "No such file"), ("project/gate", "is not a folder")] {
        terminal.submit(&format!("/tab new {folder}"));
        terminal.wait_for(cause);
        terminal.send("\x03");
    }
    terminal.submit("/tab new ~/project/");
    terminal.wait_for("[2 project]");
    assert_eq!(terminal.run("!pwd"), format!("Done\n{}", kward.project.display()));
}
