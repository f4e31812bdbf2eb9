//! How a change went on Kafka.

use clients::kafka::{self, KafkaError};
use store::changes::Change;

pub enum Answer {
    Accepted,
    Refused(KafkaError),
    /// It may or may not have happened, so it is tried again.
    Unknown(KafkaError),
}

impl Answer {
    /// One answer for a change of several steps.
    pub fn of<'a>(results: impl IntoIterator<Item = &'a kafka::Result<()>>) -> Self {
        let errors: Vec<&KafkaError> = results.into_iter().filter_map(|result| result.as_ref().err()).collect();
        match (errors.iter().find(|error| error.is_transient()), errors.first()) {
            (Some(error), _) => Self::Unknown((*error).clone()),
            (None, Some(error)) => Self::Refused((*error).clone()),
            (None, None) => Self::Accepted,
        }
    }

    /// An error with no reason may pass, and the write may even have landed. So a recent change takes it for no answer.
    pub fn to(self, change: &Change) -> Self {
        match self {
            Self::Refused(why) if why.is_unexplained() && change.recent => Self::Unknown(why),
            answer => answer,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use engine::Work;

    #[test]
    fn an_error_with_no_reason_refuses_a_change_only_once_it_has_lasted() {
        let is_refused = |code, recent| {
            let (topic_id, refusal, run, awaits, relabel) = Default::default();
            let change = Change {
                id: 1,
                work: Work::Release,
                sent: true,
                due: true,
                recent,
                topic_id,
                refusal,
                run,
                awaits,
                relabel,
            };
            matches!(Answer::of([&Err(KafkaError::new(code, ""))]).to(&change), Answer::Refused(_))
        };
        assert_eq!([is_refused(-1, true), is_refused(-1, false), is_refused(40, true)], [false, true, true]);
    }
}
