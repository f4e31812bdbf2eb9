//! The plan of one intent, as people see it.

use engine::{Effect, EffectKind, Item, Line, OffsetMove, Plan, Step};
use model::actor::Party;
use model::record::Grant;
use model::verdict::Verdict;
use sha2::{Digest, Sha256};

use crate::portal::Result;
use crate::portal::topics::Impact;

#[derive(Debug, Clone, Default)]
pub struct Preview {
    pub plan: Vec<Line>,
    /// Who would have to approve.
    pub needs: Vec<Party>,
    /// The policy rules and limits that it goes beyond.
    pub exceptions: Vec<String>,
    pub digest: String,
    pub gains: Vec<Effect>,
    pub losses: Vec<Effect>,
    pub discards_data: bool,
    /// What else to know, or to do.
    pub note: Option<String>,
    /// Who uses the topic whose messages or clients are at risk.
    pub impact: Option<Impact>,
    pub(super) topic_at_risk: Option<String>,
    /// For a revoke: the grant as it was, and what its user can still do by another route.
    pub revoked: Option<(Grant, Vec<Verdict>)>,
    /// For a grant: why it won't work all the same.
    pub obstacle: Option<String>,
    /// For a reset of offsets.
    pub moves: Vec<OffsetMove>,
    /// For a rebuild: the users whose passwords need resetting, since the portal never had them.
    pub passwords: Vec<String>,
}

pub(super) fn digest(plan: &Plan) -> String {
    plan.items.first().map_or_else(|| Item::default().digest(), Item::digest)
}

impl Preview {
    pub(super) fn of(plan: &Plan) -> Self {
        plan.items.first().map_or_else(|| Self { digest: digest(plan), ..Self::default() }, Self::of_item)
    }

    pub(super) fn of_item(item: &Item) -> Self {
        let moves = |step: &Step| if let Step::MoveOffsets { moves, .. } = step { moves.clone() } else { Vec::new() };
        Self {
            plan: item.lines.clone(),
            needs: item.needs.iter().cloned().collect(),
            exceptions: item.breaches.iter().map(|breach| breach.text.clone()).collect(),
            digest: item.digest(),
            gains: item.gains_in_words(),
            losses: item.losses_in_words(),
            discards_data: item.discards_data(),
            impact: None,
            note: item.note.clone(),
            topic_at_risk: Some(item.topics_at_risk())
                .filter(|all| all.len() == 1)
                .and_then(|all| all.first().map(|t| t.to_string())),
            revoked: item.revoked.clone(),
            obstacle: item.obstacle.clone(),
            moves: item.steps.iter().flat_map(moves).collect(),
            passwords: item.passwords.clone(),
        }
    }

    /// For a change of the portal's own records, which no cluster hears of. Its digest is of what it says.
    pub(in crate::portal) fn of_records(plan: Vec<Line>, gains: Vec<String>, losses: Vec<String>) -> Self {
        let said = plan.iter().map(|line| &line.text).chain(&gains).chain(&losses);
        let digest = hex::encode(Sha256::digest(format!("{:?}", Vec::from_iter(said))));
        let [gains, losses] =
            [gains, losses].map(|all| all.into_iter().map(|text| Effect { kind: EffectKind::Access, text }).collect());
        Self { plan, gains, losses, digest, ..Self::default() }
    }

    /// Fails if the caller saw another plan.
    pub(in crate::portal) fn require_seen(&self, expect: Option<&str>) -> Result<()> {
        if expect.is_some_and(|seen| seen != self.digest) { Err(super::stale()) } else { Ok(()) }
    }

    /// Whether a person should see it before it is done.
    pub fn wants_a_look(&self) -> bool {
        !(self.losses.is_empty() && self.needs.is_empty())
    }
}
