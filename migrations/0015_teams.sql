-- A webhook that takes Microsoft Teams' cards.

ALTER TABLE notification_targets
    DROP CONSTRAINT notification_targets_channel_check,
    ADD CHECK (channel IN ('webhook', 'teams', 'email'));
