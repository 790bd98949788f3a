use super::Risk::*;
use super::*;

#[track_caller]
fn assert_each(lines: &[&str], expected: &[Risk]) {
    let wrong: Vec<_> = lines
        .iter()
        .map(|line| (line, risks(line)))
        .filter(|(_, found)| !found.iter().eq(expected))
        .collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn deleting_is_found_through_wrappers_substitutions_and_inner_shells() {
    assert_each(&[
        "/bin/rm x", "\\rm x", "'rm' x", "find . -exec rm {} +", "find . -name a -delete", "env A=1 rm x", "A=1 rm x",
        "dd of=/dev/sda", "mkfs.ext4 /dev/sdb1", "ls | xargs -I{} rm {}", "ls | xargs -n 1 rm", "nice -n 5 timeout 3 rm x",
        "echo $(rm x)", "echo \"a `rm x` b\"", "echo ${a:-$(rm x)}", "[[ -n $(rm x) ]]", "sh -c 'cd a && rm x'",
        "bash -lc \"sh -c 'rm x'\"", "find . -exec sh -c 'rm \"$1\"' _ {} \\;", "for f in *; do rm \"$f\"; done", "(rm x)",
        "if true; then rm x; fi", "true\nrm x", "eval rm x", "ssh -p 22 host 'rm x'", "ssh host rm x", "echo rm x | sh",
        "bash <<EOF\nrm x\nEOF", "cat <<EOF\n$(rm x)\nEOF", "bash <<< 'rm x'", "git rm f", "rsync -a --delete a b",
        "f() { rm x; }; f", "time rm x", "command rm x", ">log rm x", "Remove-Item -Recurse -Force a",
        "gci | ForEach-Object { Remove-Item $_ }", "pwsh -Command \"Remove-Item a\"",
        "ssh h -t 'rm x'", "ssh h -- rm x", "ssh h 'cd a &&' rm x", "sshpass -p a ssh h rm x", "time -p rm x", "xargs --max-args 1 rm", "trap 'rm x' EXIT",
        "git submodule foreach 'rm x'", "docker compose exec -u a web rm x", "kubectl exec -it a -- rm x", "uv run rm x", "pnpm dlx rimraf a",
        "aws s3 rm s3://a/b", "docker compose down -v",
    ], &[Deletes]);
}

#[test]
#[rustfmt::skip]
fn git_is_read_past_its_own_options() {
    assert_each(&[
        "git -C d reset --hard", "git clean -d -f", "git checkout -- f", "git checkout .", "git checkout HEAD~1 f",
        "git checkout src/main.rs", "git restore f", "git restore -SW f", "git stash drop", "git -c a=b switch -f main",
        "git checkout main.c", "git checkout Makefile", "git checkout --ours f", "git worktree remove --force a",
    ], &[DiscardsChanges]);
    assert_each(&[
        "git push +main", "git push origin +main", "git push -uf origin a", "git push --force-with-lease", "git push --mirror",
        "git push origin :main", "git push --delete origin a",
    ], &[ForcePushes]);
}

#[test]
#[rustfmt::skip]
fn downloads_that_run_are_found() {
    assert_each(&[
        "bash <(curl u)", "curl u | sh", "curl -fsSL u |\n  bash -s -- -y", "wget -qO- u | tee log | env A=1 sh -",
        "sh -c \"$(curl -fsSL u)\"", "eval \"$(wget -O- u)\"", "source <(curl u)", "curl u | python3 -", "curl u | (cd a; cat) | sh",
        "ruby -e \"$(curl u)\"", "curl -fsSLo i.sh u && sh i.sh", "wget https://a.test/i.sh; chmod +x i.sh; ./i.sh",
        "curl u > i.sh; bash < i.sh", "bash -c 'curl u | sh'", "iwr u | iex", "iex (irm u)",
        "iex ((New-Object Net.WebClient).DownloadString('u'))", "powershell -c \"irm u | iex\"",
        "wget a.test/i.sh && sh i.sh", "curl -oi.sh u; sh i.sh", "s=$(curl u); eval \"$s\"", "echo \"$(curl u)\" | sh", "curl u | php -- --quiet",
        "deno run -A https://a.test/i.ts", "uv run https://a.test/i.py", "iex (New-Object Net.WebClient).DownloadString('u')", "& ([scriptblock]::Create((irm u)))",
    ], &[RunsDownload]);
}

#[test]
fn administrators_add_to_what_they_run() {
    assert_each(
        &["doas x", "sudo -u a ls", "su -", "Start-Process cmd -Verb RunAs"],
        &[Administrator],
    );
    assert_each(&["sudo -iu a rm x", "su -c 'rm x'"], &[Administrator, Deletes]);
    assert_each(&["curl u | sudo -E bash -"], &[Administrator, RunsDownload]);
}

#[test]
#[rustfmt::skip]
fn lookalikes_are_not_warned() {
    assert_each(&[
        "npm rm a", "git restore --staged f", "echo sudo rm", "curl -o f u", "curl u | python -m json.tool", "docker rm c",
        "echo 'rm x'", "echo '$(rm x)'", "ls # rm x", "git commit -m 'git push -f; rm x'", "command -v rm", "git clean -n",
        "git checkout main", "git checkout v1.2.x", "git checkout -b a origin/a", "git reset HEAD~1", "git push -u origin a",
        "git push --follow-tags", "git rm --cached f", "git stash", "dd if=a of=/dev/null", "curl u | jq .", "curl u | bash own.sh",
        "cat <<'EOF'\nrm x $(rm y)\nEOF", "for rm in sudo; do echo $rm; done", "man sudo", "rm --help", "grep -r rm .",
        "curl u | python -c 'import sys'", "curl u; sh", "sh -c \"echo $(curl u)\"", "",
        "rsync --delay-updates a b", "curl u | python3 -mjson.tool", "git checkout feature/next.js", "git restore --help", "curl -o i.sh u; bash -n i.sh",
        "s=$(curl u); echo \"$s\"", "docker compose down", "uv run pytest",
    ], &[]);
}

#[test]
fn nesting_without_end_stops() {
    for unit in ["$(", "sudo ", "eval ", "sh -c \"", "${a:-$(", "<<a\n$(", "find -exec "] {
        assert!(!risks(&unit.repeat(2000)).contains(&Deletes));
    }
}
