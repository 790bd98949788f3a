//! A client's place in a tab: what the tab has to tell it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::screen::{Alert, Size};
use kward_proto::session::Update;
use tokio::sync::Notify;

/// A client that is this far behind misses the oldest messages. Its state is still brought up to date.
const MAX_MESSAGES: usize = 100;

/// It records that jobs changed, not how, so a client that falls behind costs no memory.
pub struct Viewer {
    pub origin: Rc<Origin>,
    pub is_read_only: bool,
    pub size: Cell<Size>,
    pub has_typed: Cell<bool>,
    pub has_focus: Cell<bool>,
    pub changed_cards: RefCell<BTreeSet<JobId>>,
    pub changed_output: RefCell<BTreeSet<JobId>>,
    /// Counts reads of output in the tabs that it has shown.
    pub reads: Cell<u64>,
    pub alerts: RefCell<Vec<Alert>>,
    pub unread: RefCell<String>,
    pub messages: RefCell<Vec<Update>>,
    /// For all but output, which is paced.
    pub urgent: Notify,
    pub output: Notify,
}

impl Viewer {
    pub fn tell(&self, message: Update) {
        let mut messages = self.messages.borrow_mut();
        messages.push(message);
        let surplus = messages.len().saturating_sub(MAX_MESSAGES);
        messages.drain(..surplus);
        self.urgent.notify_one();
    }

    pub fn new(size: Size, origin: Rc<Origin>, is_read_only: bool) -> Self {
        Self {
            is_read_only,
            origin,
            size: Cell::new(size),
            has_typed: Cell::new(false),
            has_focus: Cell::new(!is_read_only),
            changed_cards: RefCell::default(),
            changed_output: RefCell::default(),
            reads: Cell::new(0),
            alerts: RefCell::default(),
            unread: RefCell::default(),
            messages: RefCell::default(),
            urgent: Notify::new(),
            output: Notify::new(),
        }
    }
}
