CREATE DATABASE quirk DEFAULT CHARACTER SET utf8mb4;
USE quirk;

-- Up to MySQL 8.0.21, YEAR has no bit among a table map's signs. The second table's eight numbers fill a byte.
CREATE TABLE vintage (y YEAR, n TINYINT UNSIGNED, m INT);
CREATE TABLE cellar (a INT, y YEAR, b TINYINT UNSIGNED, c TINYINT, z YEAR, d DECIMAL(4,1) UNSIGNED, e SMALLINT, f BIT(3),
  g MEDIUMINT UNSIGNED, h FLOAT, i BIGINT UNSIGNED);

INSERT INTO vintage VALUES (2011, 200, -9);
INSERT INTO cellar VALUES (-1, 1999, 255, -2, 2155, 1.5, -3, 5, 16777215, -0.5, 18446744073709551615);

-- MariaDB 11 logs its default collations before the client's character set.
-- @encoding latin1
SET NAMES latin1;
CREATE TABLE menu (`café` INT, e ENUM('crème', 'thé'));
SET NAMES utf8mb4;

INSERT INTO menu VALUES (1, 'thé');

-- Servers log ROLLBACK TO only after something that they can't undo, hence the temporary tables.
CREATE TABLE plain (id INT PRIMARY KEY);

-- MySQL 5.7.20 doubles backticks in SAVEPOINT, and not in ROLLBACK TO.
-- @expect rows
BEGIN;
INSERT INTO plain VALUES (1);
SAVEPOINT `a``b`;
INSERT INTO plain VALUES (2);
SAVEPOINT `a`;
INSERT INTO plain VALUES (3);
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ROLLBACK TO `a``b`;
COMMIT;

-- @expect rows
BEGIN;
INSERT INTO plain VALUES (11);
SAVEPOINT `a````b`;
INSERT INTO plain VALUES (12);
SAVEPOINT `a``b`;
INSERT INTO plain VALUES (13);
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ROLLBACK TO `a````b`;
COMMIT;

-- @expect rows
SET sql_quote_show_create = 0;
BEGIN;
INSERT INTO plain VALUES (21);
SAVEPOINT a;
INSERT INTO plain VALUES (22);
SAVEPOINT `0x61`;
INSERT INTO plain VALUES (23);
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ROLLBACK TO a;
COMMIT;
SET sql_quote_show_create = 1;

-- @expect rows
SET sql_mode = 'ANSI_QUOTES';
BEGIN;
INSERT INTO plain VALUES (26);
SAVEPOINT "a""b";
INSERT INTO plain VALUES (27);
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ROLLBACK TO "A""B";
COMMIT;
SET sql_mode = DEFAULT;

-- Which names are the same is the server's collation's to say, and MariaDB 11 has another.
-- @expect rows
BEGIN;
INSERT INTO plain VALUES (31);
SAVEPOINT `é`;
INSERT INTO plain VALUES (32);
SAVEPOINT `e`;
INSERT INTO plain VALUES (33);
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ROLLBACK TO `É`;
COMMIT;

-- @expect rows
BEGIN;
INSERT INTO plain VALUES (41);
SAVEPOINT `и`;
INSERT INTO plain VALUES (42);
SAVEPOINT `й`;
INSERT INTO plain VALUES (43);
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ROLLBACK TO `И`;
COMMIT;

-- @needs mysql8
CREATE TABLE indexed (a INT UNSIGNED, j JSON, KEY ((a + 1), (a + 2)));
ALTER TABLE indexed ADD b BIGINT, ADD KEY tags ((CAST(j->'$.t' AS CHAR(9) ARRAY)));
CREATE INDEX doubled ON indexed ((b * 2));
ALTER TABLE indexed ADD c VARCHAR(5) CHARSET latin1;

-- @needs mysql8
INSERT INTO indexed VALUES (4000000000, '{"t": ["x"]}', -7, 'é');
