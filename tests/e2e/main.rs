//! End-to-end tests of the real binaries on real PTYs.

mod aliases;
mod bad_input;
mod built_ins;
mod capture;
mod comparison;
mod completion;
mod composer;
mod editor;
mod flow;
mod harness;
mod history;
mod keys;
mod logs;
mod oneoff;
mod privacy;
mod queries;
mod reattach;
mod rough_commands;
mod run;
mod service;
mod shell;
mod shell_choice;
mod stop;
mod tabs;
