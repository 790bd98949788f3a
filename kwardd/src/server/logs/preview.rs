//! Lines that a follower got while they were still on the screen, so that it does not get them
//! again. A line that has changed since is sent again, so its final form is never missed.

use std::collections::VecDeque;

/// The lines sent, starting with the first that has not yet left the screen.
#[derive(Default)]
pub struct Preview(VecDeque<Vec<u8>>);

impl Preview {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Takes the lines at the top of the screen, and returns those beyond the ones sent.
    pub fn extend(&mut self, screen: &[u8]) -> Vec<u8> {
        let new: Vec<_> = lines(screen).skip(self.0.len()).collect();
        self.0.extend(new.iter().map(|line| line.to_vec()));
        new.concat()
    }

    /// Takes text that has left the screen, and returns it without what was sent.
    pub fn without_sent(&mut self, text: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return text;
        }
        let mut new = Vec::new();
        for line in lines(&text) {
            match self.0.pop_front() {
                Some(sent) if sent == line => {}
                // A wrapped line leaves the screen a row at a time.
                Some(sent) if sent.starts_with(line) => {
                    self.0.push_front(sent[line.len()..].into())
                }
                // The rest of this line has yet to be sent, so the lines after it must be sent again.
                Some(_) if !line.ends_with(b"\n") => {
                    self.0.clear();
                    new.extend_from_slice(line);
                }
                _ => new.extend_from_slice(line),
            }
        }
        new
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_sent_again_only_if_it_changed() {
        let mut preview = Preview::default();
        assert_eq!(preview.extend(b"wrapped\n10%\n"), b"wrapped\n10%\n");
        assert_eq!(preview.extend(b"wrapped\n50%\nsame\n"), b"same\n");
        assert_eq!(preview.without_sent(b"wra".into()), b"");
        assert_eq!(preview.without_sent(b"pped\n100%\nsame\nnew\n".into()), b"100%\nnew\n");
    }
}
