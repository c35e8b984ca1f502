CREATE DATABASE shop;
USE shop;
CREATE TABLE item (id INT UNSIGNED PRIMARY KEY, name VARCHAR(40), price DECIMAL(8,2), stock INT);
CREATE TABLE purchase (id BIGINT PRIMARY KEY, item INT UNSIGNED, state ENUM('new','paid'), detail JSON);

INSERT INTO item VALUES (1, 'Teapot', 24.50, 3), (2, 'Café crème cup', 6.00, 40);

BEGIN;
INSERT INTO purchase VALUES (100, 1, 'new', '{"gift": true}');
SAVEPOINT second_thoughts;
INSERT INTO purchase VALUES (101, 2, 'new', NULL);
ROLLBACK TO second_thoughts;
UPDATE item SET stock = stock - 1 WHERE id = 1;
COMMIT;

FLUSH BINARY LOGS;

UPDATE purchase SET state = 'paid' WHERE id = 100;

DELETE FROM item WHERE id = 2;
