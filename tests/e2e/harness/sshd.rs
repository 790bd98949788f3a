//! Another machine: an OpenSSH server on loopback whose logins have a sandbox of their own.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::{Sandbox, has};

const SSHD: &str = "/usr/sbin/sshd";

/// `near` reaches `far` under the name `far`.
pub struct Sshd {
    pub near: Sandbox,
    pub far: Sandbox,
    links: Arc<Mutex<Vec<(std::net::TcpStream, Child)>>>,
    is_down: Arc<AtomicBool>,
}

impl Sshd {
    pub fn start() -> Option<Self> {
        if !has(&["ssh", "ssh-keygen", SSHD]) {
            return None;
        }
        let (near, far, listener) =
            (Sandbox::new(), Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let [host_key, key] = [far.home.join("host_key"), near.home.join("key")].map(|key| {
            assert!(
                near.program("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f"])
                    .arg(&key)
                    .status()
                    .unwrap()
                    .success()
            );
            key.display().to_string()
        });
        let (home, built) = (
            far.home.display(),
            std::path::Path::new(env!("CARGO_BIN_EXE_kward")).parent().unwrap().display(),
        );
        let server = far.write("sshd_config", format!(
            "HostKey {host_key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n\
             KbdInteractiveAuthentication no\nPermitUserRC no\nSetEnv HOME={home} SHELL=/bin/sh\n\
             ForceCommand cd && PATH={built}:$PATH && eval \"$SSH_ORIGINAL_COMMAND\"\n"
        ));
        let client = near.write("ssh_config", format!(
            "Host far\nHostName 127.0.0.1\nPort {}\nIdentityFile {key}\nIdentitiesOnly yes\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error\n",
            listener.local_addr().unwrap().port()
        ));
        near.write_program(
            "ssh",
            &format!("PATH=${{PATH#*:}} exec ssh -F {} \"$@\"", client.display()),
        );
        // Run by root, sshd insists on this folder, which its service would make.
        _ = fs::create_dir_all("/run/sshd");

        let sshd = Self { links: Arc::default(), is_down: Arc::default(), near, far };
        let (links, is_down, mut command) = (
            sshd.links.clone(),
            sshd.is_down.clone(),
            sshd.far.program(SSHD, &["-i", "-e", "-q", "-f"]),
        );
        command.arg(server);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().filter(|_| !is_down.load(Ordering::Relaxed))
            {
                let end = || OwnedFd::from(stream.try_clone().unwrap());
                let child = command.stdin(end()).stdout(end()).spawn().unwrap();
                links.lock().unwrap().push((stream, child));
            }
        });
        Some(sshd)
    }

    /// Breaks every link, and lets no new one through until [`Self::come_back`].
    pub fn go_down(&self) {
        self.is_down.store(true, Ordering::Relaxed);
        for (stream, mut child) in self.links.lock().unwrap().drain(..) {
            _ = stream.shutdown(std::net::Shutdown::Both);
            _ = child.wait();
        }
    }

    pub fn come_back(&self) {
        self.is_down.store(false, Ordering::Relaxed);
    }

    /// Since it last went down.
    pub fn logins(&self) -> usize {
        self.links.lock().unwrap().len()
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.go_down();
    }
}
