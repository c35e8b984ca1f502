-- Rows for the transforms: shards, an outbox, NULL where there is a default, keys that change, and names that Avro refuses.
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;
SET sql_mode = '';
CREATE TABLE customer (id BIGINT NOT NULL PRIMARY KEY, name VARCHAR(60) NOT NULL, email VARCHAR(40), tax_number CHAR(11), bio TEXT,
  tier ENUM('basic','gold') NOT NULL DEFAULT 'basic', active BOOLEAN NOT NULL DEFAULT TRUE, visits INT UNSIGNED DEFAULT 7,
  balance DECIMAL(10,2) DEFAULT '1.50', born DATE, joined DATETIME NOT NULL, seen TIMESTAMP(3) NULL, settings JSON, avatar BLOB,
  region VARCHAR(9) DEFAULT 'north', since VARCHAR(30));
CREATE TABLE order_01 (id INT PRIMARY KEY, customer_id BIGINT NOT NULL, total DECIMAL(12,4), weight DOUBLE, placed DATETIME(6), code VARCHAR(9), ratio FLOAT);
CREATE TABLE order_02 LIKE order_01;
CREATE TABLE line (order_id INT, position SMALLINT, sku VARCHAR(20) NOT NULL, quantity TINYINT NOT NULL DEFAULT 1, PRIMARY KEY (order_id, position));
CREATE TABLE visit (at DATETIME, page VARCHAR(40));
CREATE TABLE `2nd-hand é` (`1st key` VARCHAR(9) PRIMARY KEY, `a_b` INT, `prix€` INT, `c.d` INT);
CREATE TABLE outbox (id CHAR(36) PRIMARY KEY, aggregatetype VARCHAR(40) NOT NULL, aggregateid VARCHAR(40) NOT NULL, type VARCHAR(40) NOT NULL,
  payload JSON, raw BLOB, at DATETIME(6), lane INT);

INSERT INTO customer VALUES (1, 'Ana', 'ana@example.com', '111-22-3333', 'Likes 😀😀 long walks by the sea', 'gold', TRUE, 3, 4.50, '1990-04-05', '2024-01-02 03:04:05',
  '2024-06-07 08:09:10.120', '{"theme":"dark"}', x'00FF1000FF1000FF1000FF10', 'south', '2024-01-02 03:04:05');
INSERT INTO customer (id, name, joined) VALUES (2, 'Bo', '2024-03-10 02:30:00');
BEGIN;
INSERT INTO customer VALUES (3, 'Zoë "Z" \\ 🙂', 'zoë🙂@example.com', '', 'Short', 'basic', FALSE, 4000000000, -12.05, '1965-12-31', '2024-11-03 01:30:00', NULL, '{"a":[1,2.5,null]}', NULL,
  NULL, '1999-12-31 23:59:59');
INSERT INTO order_01 VALUES (1, 1, 19.99, 0.5, '2024-03-04 05:06:07.000008', '12', 0.1), (2, -3, NULL, NULL, NULL, NULL, NULL);
INSERT INTO order_02 VALUES (1, 3000000000, 1234567.8901, 12345678.9, '1969-12-31 23:59:59.999999', '-7', 3e10);
INSERT INTO line VALUES (1, 1, 'MUG', 2), (1, 2, 'TEA', 1), (2, 1, '', -3);
INSERT INTO outbox VALUES ('00000000-0000-4000-8000-000000000001', 'order', '1', 'OrderPlaced',
  '{"id":2,"big":3000000000,"total":1234567.89,"paid":true,"lines":[{"sku":"POT","quantity":1},{"sku":"LID","quantity":3}],"gift":null,"none":[],"to":{"city":"Åre"}}',
  x'0001FF', '2024-05-06 07:08:09.123456', 2);
DELETE FROM outbox WHERE aggregateid = '1';
COMMIT;
UPDATE customer SET email = 'bo@example.com', visits = NULL, balance = NULL, seen = '2024-11-03 06:30:00.000' WHERE id = 2;
UPDATE customer SET tier = 'basic', bio = NULL WHERE id = 1;
UPDATE customer SET settings = '{}' WHERE id = 1;
UPDATE order_01 SET id = 7 WHERE id = 1;
DELETE FROM line WHERE order_id = 1;
INSERT INTO visit VALUES ('2024-05-06 07:08:09', '/cart'), (NULL, NULL);
UPDATE visit SET page = '/' WHERE page IS NULL;
DELETE FROM visit WHERE page = '/';
INSERT INTO `2nd-hand é` VALUES ('', 1, 2, 3), ('k', NULL, NULL, NULL);
INSERT INTO outbox VALUES ('00000000-0000-4000-8000-000000000002', 'customer', '3', 'CustomerJoined', '{"name":"Zoë","tags":["new",null,"web"],"grid":[[1,2],[3]]}', 'text', '2024-05-07 00:00:00', NULL),
  ('00000000-0000-4000-8000-000000000003', 'order', '2', 'OrderLost', NULL, NULL, '2024-05-07 23:59:59', 0),
  ('00000000-0000-4000-8000-000000000004', 'order', '', 'OrderMixed', '{"mixed":[1,"a"]}', '', '2024-05-08 00:00:00', 1);
CREATE TABLE outbox_lists LIKE outbox;
INSERT INTO outbox_lists VALUES ('00000000-0000-4000-8000-000000000005', 'order', '5', 'OrderListed', '[1,2]', ' ', '2024-05-08 00:00:00', 1);
UPDATE outbox SET type = 'Changed' WHERE aggregateid = '2';
ALTER TABLE customer ADD COLUMN phone VARCHAR(20) DEFAULT 'none' AFTER email;
INSERT INTO customer (id, name, email, joined) VALUES (4, 'Cy', 'cy@example.com', '2024-05-06 00:00:00');
DELETE FROM customer WHERE id IN (1, 3);
CREATE TABLE order_03 LIKE order_01;
INSERT INTO order_03 VALUES (1, 4, 0.0001, 1e-5, '2024-05-06 00:00:00', '0', -1.5);
UPDATE order_02 SET total = total + 1;
TRUNCATE TABLE visit;
