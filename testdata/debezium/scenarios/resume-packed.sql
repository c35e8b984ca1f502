-- The connector dies inside a compressed transaction, where all events have one position.
CREATE DATABASE depot DEFAULT CHARACTER SET utf8mb4;
USE depot;
CREATE TABLE parcel (id INT PRIMARY KEY, state VARCHAR(9), label MEDIUMTEXT);

-- @connector-starts depot
CREATE TABLE flag (up BOOLEAN PRIMARY KEY);
INSERT INTO parcel VALUES (1, 'new', 'one');

BEGIN;
UPDATE parcel SET state = 'held';
UPDATE parcel SET state = 'sorted';
INSERT INTO parcel VALUES (3, 'new', 'three'), (5, 'new', REPEAT(CHAR(1), 4000)), (6, 'new', 'six');
UPDATE parcel SET state = 'sent' WHERE id = 1;
COMMIT;

-- @connector-fails
INSERT INTO flag VALUES (TRUE);
ALTER TABLE parcel MODIFY state VARCHAR(9) AFTER label;
DELETE FROM parcel WHERE id = 1;
