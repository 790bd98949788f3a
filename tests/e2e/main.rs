//! End-to-end tests of the real binaries on real PTYs.

mod bad_input;
mod comparison;
mod composer;
mod flow;
mod harness;
mod keys;
mod logs;
mod oneoff;
mod privacy;
mod queries;
mod reattach;
mod run;
mod service;
mod shell;
mod stop;
mod tabs;
