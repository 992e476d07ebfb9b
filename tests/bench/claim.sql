-- For pgbench: the least that a hold asks of PostgreSQL, on the real tables.
BEGIN;
INSERT INTO bookings_booking (token, reference, show_id, status, channel, language, buyer, name, email,
                              revision, choice, nonces, currency, total_minor, expires_at, extended)
VALUES (md5(random()::text), lpad(nextval('bookings_booking_id_seq')::text, 8, '0'), :show, 'held', 'web', 'en',
        md5(random()::text), '', '', 1, '', '{}', 'EUR', 2500, now() + interval '10 minutes', false)
RETURNING id AS booking \gset
UPDATE bookings_place SET status = 'held', booking_id = :booking
WHERE id = (SELECT id FROM bookings_place WHERE show_id = :show AND status = 'free'
            ORDER BY zone_id, resale_id NULLS FIRST, id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED);
COMMIT;
