//! The kitty keyboard protocol's stack of flags. alacritty's own panics when it is full.

const MAX_DEPTH: usize = 16;
const KNOWN_FLAGS: u32 = 0b1_1111;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct KeyboardStack {
    pub flags: u8,
    saved: Vec<u8>,
}

impl KeyboardStack {
    pub fn push(&mut self, flags: u32) {
        if self.saved.len() == MAX_DEPTH {
            self.saved.remove(0);
        }
        self.saved.push(self.flags);
        self.set(flags, 1);
    }

    pub fn pop(&mut self, count: u32) {
        for _ in 0..(count.max(1) as usize).min(MAX_DEPTH + 1) {
            self.flags = self.saved.pop().unwrap_or(0);
        }
    }

    pub fn set(&mut self, flags: u32, operation: u32) {
        let flags = (flags & KNOWN_FLAGS) as u8;
        self.flags = match operation {
            2 => self.flags | flags,
            3 => self.flags & !flags,
            _ => flags,
        };
    }
}
