//! Setting and deleting SCRAM credentials.

use std::ptr::null;

use sys::rd_kafka_ScramMechanism_t::{RD_KAFKA_SCRAM_MECHANISM_SHA_256, RD_KAFKA_SCRAM_MECHANISM_SHA_512};

use super::{Admin, Owned, Result, c_string, items, lent_error, paired, pointers, sys};
use crate::kafka::Mechanism;

const SCRAM_ITERATIONS: i32 = 8192;

impl Admin {
    /// Sets a user's password, or with `None` deletes the credential. librdkafka makes the salt.
    pub fn alter_credential(&self, user: &str, mechanism: Mechanism, password: Option<&str>) -> Result<()> {
        let user = c_string(user)?;
        let mechanism = if mechanism == Mechanism::Scram256 {
            RD_KAFKA_SCRAM_MECHANISM_SHA_256
        } else {
            RD_KAFKA_SCRAM_MECHANISM_SHA_512
        };
        unsafe {
            let alteration = match password {
                Some(p) => sys::rd_kafka_UserScramCredentialUpsertion_new(
                    user.as_ptr(),
                    mechanism,
                    SCRAM_ITERATIONS,
                    p.as_ptr(),
                    p.len(),
                    null(),
                    0,
                ),
                None => sys::rd_kafka_UserScramCredentialDeletion_new(user.as_ptr(), mechanism),
            };
            let requests = [Owned::new(alteration, sys::rd_kafka_UserScramCredentialAlteration_destroy)?];
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_AlterUserScramCredentials(client, pointers(&requests).as_mut_ptr(), 1, options, queue);
            })?;
            let responses = paired(
                items(|n| sys::rd_kafka_AlterUserScramCredentials_result_responses(event.ptr, n).cast_const()),
                1,
            )?;
            lent_error(sys::rd_kafka_AlterUserScramCredentials_result_response_error(responses[0]))
        }
    }
}
