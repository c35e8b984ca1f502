-- What Maxwell and Canal were recorded on. The pauses spread it over several seconds.
CREATE DATABASE shop;
USE shop;
CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, price DECIMAL(8,2), stock INT NOT NULL DEFAULT 0);
CREATE TABLE line (order_id BIGINT, sku VARCHAR(20), quantity SMALLINT, PRIMARY KEY (sku, order_id));
CREATE TABLE visit (page VARCHAR(40), seconds INT);
CREATE TABLE cart (id INT PRIMARY KEY, note VARCHAR(20));
CREATE TABLE kinds (
  id INT UNSIGNED PRIMARY KEY, ti TINYINT, tu TINYINT UNSIGNED, si SMALLINT, mu MEDIUMINT UNSIGNED, i INT(11), iu INT UNSIGNED,
  bi BIGINT, bu BIGINT UNSIGNED, flag BOOLEAN, de DECIMAL(30,10), f FLOAT, d DOUBLE,
  c CHAR(5), vc VARCHAR(100), latin VARCHAR(20) CHARACTER SET latin1, tx TEXT, bn BINARY(4), vb VARBINARY(20), bl BLOB,
  da DATE, dt DATETIME, dt6 DATETIME(6), ts3 TIMESTAMP(3) NULL, ti0 TIME, ti6 TIME(6), y YEAR,
  b1 BIT(1), b12 BIT(12), b64 BIT(64), e ENUM('small','medium','large'), s SET('red','green','blue'), j JSON);
CREATE TABLE token (id VARBINARY(8), day DATE, at DATETIME(3), amount DECIMAL(6,2), uses INT, PRIMARY KEY (id, day, at, amount));

INSERT INTO item VALUES (1, 'teapot', 24.50, 3);
INSERT INTO item VALUES (2, 'cup', 4.00, 40), (3, 'saucer', 2.50, 40), (4, 'spoon', NULL, 0), (5, 'tray', 100.00, 7), (6, 'kettle', 31.99, 2);
INSERT INTO line VALUES (1, 'cup', 2), (1, 'saucer', 2), (2, 'cup', 6), (2, 'théière', 1), (3, 'tray', 1);
INSERT INTO visit VALUES ('/', 1), ('/', 1), ('/', 1), ('/cart', 5), (NULL, NULL), (NULL, NULL);
INSERT INTO cart VALUES (1, 'a'), (2, 'b'), (3, NULL);
INSERT INTO token VALUES (x'00ff41', '2024-02-29', '2024-02-29 12:00:00.500', 1.50, 0), ('abc', '2024-03-01', '2024-03-01 00:00:00', 20, 0);
DO SLEEP(1);

INSERT INTO kinds VALUES
  (1, 1, 2, 3, 4, 5, 6, 7, 8, TRUE, 12.5, 1.1, 2.2, 'ab', 'plain', 'café', 'some text', 'ab', 'bytes', 'blob',
   '2024-02-29', '2024-02-29 12:34:56', '2024-02-29 12:34:56.123456', '2024-02-29 12:34:56.789', '12:34:56', '12:34:56.123456', 2024,
   1, 5, 6, 'medium', 'red,blue', '{"b": [1, 2.5, "x", null, true], "a": {"c": "é"}}'),
  (2, -128, 0, -32768, 0, -2147483648, 0, -9223372036854775808, 0, FALSE, -99999999999999999999.9999999999, -3.4e38, -1.7976931348623157e308,
   '', '', '', '', '', '', '', '1000-01-01', '1000-01-01 00:00:00', '1000-01-01 00:00:00', '1970-01-01 00:00:01', '-838:59:59', '-00:00:01.5', 1901,
   0, 0, 0, 'small', '', '[]'),
  (4294967295, 127, 255, 32767, 16777215, 2147483647, 4294967295, 9223372036854775807, 18446744073709551615, 2, 0.0000000001, 1e-10, 1e21,
   'ü😀', 'Grüße 日本語 😀 "q" \\ / <&>', 'ÿ€', CONCAT('tab\t nl\n cr\r nul\0 bs\b ', _utf8mb4 x'010c1b1f7fe280a8'), x'00ff0000', x'0001fe80ff', x'deadbeef00',
   '9999-12-31', '9999-12-31 23:59:59', '9999-12-31 23:59:59.999999', '2038-01-19 03:14:07.999', '838:59:59', '100:00:00.000010', 2155,
   1, 4095, 18446744073709551615, 'large', 'red,green,blue', '{"s": "😀 \\" \\n", "big": 18446744073709551615, "d": 1e100, "one": 1.0}');
INSERT INTO kinds (id) VALUES (3);
INSERT INTO kinds (id, de, f, d, dt6, ts3, ti6, j) VALUES
  (4, 0, 0, 0, '2024-01-01 00:00:00.100000', '2024-01-01 00:00:00.010', '00:00:00', '"text"'),
  (5, 1000, 16777216, 0.0001, '1969-12-31 23:59:59.500000', '2024-01-01 00:00:00', '01:02:03.400', 'null');
SET SESSION sql_mode = '';
INSERT INTO kinds (id, da, dt, dt6, ts3, y, e) VALUES (6, '0000-00-00', '0000-00-00', '0000-00-00', '0000-00-00', 0, 'none');
SET SESSION sql_mode = DEFAULT;
UPDATE kinds SET de = 13, f = 1.5, vc = NULL, bl = x'ff', dt6 = '2025-01-01', b12 = 9, e = 'large', s = 'green', j = JSON_SET(j, '$.a', 1) WHERE id = 1;
UPDATE kinds SET i = 1, tx = 'now set', j = '{}' WHERE id = 3;
DELETE FROM kinds WHERE id = 4;
DO SLEEP(1);

UPDATE item SET stock = stock + 10 WHERE id <= 5;
BEGIN;
INSERT INTO line VALUES (4, 'kettle', 1), (4, 'cup', 4);
UPDATE item SET stock = stock - 1 WHERE id = 6;
UPDATE item SET stock = stock - 4 WHERE id = 2;
DELETE FROM cart WHERE id = 1;
INSERT INTO visit VALUES ('/paid', 2);
COMMIT;
BEGIN;
INSERT INTO item VALUES (99, 'rolled back', 0, 0);
DELETE FROM line;
ROLLBACK;

-- A, B, A and B again, within one second.
DO SLEEP(1.05 - MICROSECOND(NOW(6)) / 1e6);
UPDATE item SET price = 19.90 WHERE id = 1;
UPDATE item SET price = 24.50 WHERE id = 1;
UPDATE item SET price = 19.90 WHERE id = 1;
DO SLEEP(1);

UPDATE item SET id = 40 WHERE id = 4;
UPDATE line SET order_id = 5, quantity = 2 WHERE order_id = 3;
UPDATE visit SET seconds = 2 WHERE page = '/' LIMIT 2;
DELETE FROM visit WHERE page IS NULL LIMIT 1;
UPDATE token SET uses = 1;
FLUSH BINARY LOGS;
-- @bootstrap item

DELETE FROM line WHERE order_id <= 2 AND sku <> 'théière';
ALTER TABLE item ADD COLUMN colour VARCHAR(10) DEFAULT 'white' AFTER name;
INSERT INTO item VALUES (7, 'jug', 'blue', 12.00, 5), (8, 'bowl', NULL, 6.25, 9);
UPDATE item SET colour = 'red' WHERE id IN (2, 7);
DO SLEEP(1);

TRUNCATE TABLE cart;
INSERT INTO cart VALUES (2, 'b'), (4, 'd');
BEGIN;
INSERT INTO item VALUES (9, 'lid', 'grey', 1.00, 1);
UPDATE item SET stock = 0 WHERE id = 9;
DELETE FROM item WHERE id IN (5, 9);
COMMIT;
DELETE FROM item WHERE id = 3;
INSERT INTO item VALUES (3, 'saucer', 'white', 2.50, 50);
INSERT INTO visit VALUES ('/', 1), ('/bye', 0);
