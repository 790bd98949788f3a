use std::time::{Duration, Instant};

use serde_json::json;

use super::block;
use crate::harness::provider::{Dialect, Part, Provider};
use crate::harness::{Chat, KEY, in_each_dialect};

const AT_ONCE: &str = "retry-after: 0\r\n";

#[test]
fn each_failure_names_its_cause_and_keeps_the_message() {
    in_each_dialect(|chat| {
        let cases = [
            (
                401,
                "",
                json!({"error": {"message": format!("Bad key {KEY}")}}),
                "rejected the API key (Bad key [masked secret]). Check",
            ),
            (402, "", json!({"error": {"message": "Pay up"}}), "has no credit (Pay up)"),
            (
                429,
                "",
                json!({"error": {"code": "insufficient_quota", "message": "Quota"}}),
                "has no credit (Quota)",
            ),
            (
                429,
                "retry-after: 3600\r\n",
                json!({}),
                "rate limit (HTTP 429). It asks for a pause of 1h00m.",
            ),
            (404, "", json!({"error": "no such model"}), "does not know this model"),
            (200, "", json!({"choices": []}), "not a stream of events"),
        ];
        let count = cases.len();
        for (index, (status, headers, body, message)) in cases.into_iter().enumerate() {
            chat.provider.fails(status, headers, body);
            chat.terminal.submit(if index == 0 { "my precious question" } else { "/retry" });
            assert!(!chat.settled(message).contains(KEY));
        }
        chat.ask("/retry", "At last.");
        assert_eq!(chat.request(count).text().matches("my precious question").count(), 1);
        assert!(!chat.kward.has_on_disk(KEY) && !chat.daemon_log().contains("precious"));
    });
}

#[test]
fn passing_failures_are_tried_again_after_the_pause_that_was_asked_for() {
    in_each_dialect(|chat| {
        chat.provider.fails(429, "retry-after: 1\r\n", json!({}));
        chat.provider.fails(529, "retry-after: Wed, 21 Oct 2015 07:28:00 GMT\r\n", json!({}));
        chat.provider.fails(500, AT_ONCE, json!({}));
        let start = Instant::now();
        assert!(!chat.ask("hello", "hi there").contains("/retry"));
        assert!(start.elapsed() >= Duration::from_secs(1));

        (0..4).for_each(|_| chat.provider.fails(503, AT_ONCE, json!({})));
        chat.terminal.submit("more");
        chat.settled("is overloaded or failing (HTTP 503)");
        assert_eq!(chat.provider.requests().len(), 8);
    });
}

#[test]
fn a_stream_that_breaks_or_fails_midway_offers_nothing() {
    in_each_dialect(|chat| {
        let error = match chat.provider.dialect {
            Dialect::Chat => {
                json!({"error": {"code": 502, "message": "Upstream died"}, "choices": []})
            }
            Dialect::Responses => {
                json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Upstream died"}}})
            }
            Dialect::Messages => {
                json!({"type": "error", "error": {"type": "overloaded_error", "message": "Upstream died"}})
            }
        };
        let endings = [
            (Part::Break, "broke off its stream"),
            (Part::Raw(error), "failing (Upstream died)"),
            (Part::TooLong, "cut short"),
        ];
        for (ending, message) in endings {
            chat.provider.answers([Part::Text(block("Half", "ls")), ending]);
            chat.terminal.submit("go on");
            let screen = chat.settled(message);
            assert!(!screen.contains("Suggested by") && screen.contains("Run 1 ─"));
        }
        assert_eq!(chat.request(2).text().matches("go on").count(), 1);
        chat.provider.answers([Part::TooLong]);
        chat.terminal.submit("think hard");
        chat.settled("length limit before it said anything");
    });
}

#[test]
fn a_refused_message_does_not_spoil_the_conversation() {
    in_each_dialect(|chat| {
        chat.ask("first", "One.");
        chat.provider.answers([Part::Refusal]);
        chat.terminal.submit("something awful");
        chat.settled("Claude refused to answer.");
        chat.ask("third", "Three.");
        assert!(
            !chat.request(2).text().contains("awful") && chat.request(2).text().contains("One.")
        );
        chat.terminal.send("\x1b[A\x1b[A");
        chat.terminal.wait_for("› something awful");
    });
}

#[test]
fn a_conversation_that_outgrows_the_context_goes_on() {
    let chat = Chat::new();
    let too_long = || {
        chat.provider.fails(
            400,
            "",
            json!({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}),
        )
    };
    chat.ask(&"oldest ".repeat(20), "One.");
    chat.provider.answers([Part::Thought("SEAL".into())]);
    chat.terminal.submit("newer");
    chat.settled("sent an empty reply");
    chat.ask("/retry", "Two.");
    too_long();
    assert!(chat.ask("newest", "Three.").contains("left out from here on"));
    let text = chat.request(4).text();
    assert!(!text.contains("oldest") && text.contains("Two.") && text.contains("newest"), "{text}");

    chat.terminal.submit("/new");
    chat.terminal.run("/sh seq 100000 100150");
    too_long();
    chat.ask("/send", "Four.");
    let text = chat.request(6).text();
    assert!(
        text.len() < chat.request(5).text().len()
            && text.contains("100000\n")
            && text.contains("100150\n```")
    );
}

#[test]
fn silence_an_absent_server_and_a_redirect_end_the_turn() {
    let chat = Chat::open(Dialect::Messages, json!({}), &[("KWARD_TEST_SILENCE_SECONDS", "1")]);
    let _silent = chat.provider.live(40);
    chat.terminal.submit("hello");
    chat.settled("Anthropic has gone silent");

    let elsewhere = Provider::start(Dialect::Messages);
    chat.provider.fails(307, &format!("location: {}/messages\r\n", elsewhere.url), json!({}));
    chat.terminal.submit("/retry");
    chat.settled("it redirects");
    assert!(elsewhere.requests().is_empty());

    // The port stays taken, and nothing listens on it.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let unserved = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    chat.kward.write(
        ".kward/config.json",
        json!({"anthropic_base_url": format!("http://{}", unserved.local_addr().unwrap())})
            .to_string(),
    );
    chat.terminal.submit("/retry");
    chat.settled("Anthropic cannot be reached (Connection refused");
}
