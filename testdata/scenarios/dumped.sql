-- What a dump has besides rows, and text that could be taken for its syntax.
CREATE DATABASE `dumped-too` DEFAULT CHARACTER SET utf8mb4;
USE `dumped-too`;
SET sql_mode = '', time_zone = '+00:00';

CREATE TABLE trap (id INT PRIMARY KEY, note TEXT COMMENT 'ends;\nINSERT INTO `trap` VALUES (90,NULL,NULL);', data BLOB);

INSERT INTO trap VALUES
 (1, '),(2,\'x\',NULL);\nINSERT INTO `trap` VALUES (91,NULL,NULL);\n-- Dump completed', x'275C00295C'),
 (2, 'NULL', 'NULL'), (3, '0x41', '0x41'), (4, 'ends in \\', x'5C'), (5, 'a\r\nb\Z\b"\'\'%_', x'0D0A1A22'),
 (6, '表能ソ\\許功', x'955C27'), (7, 'DELIMITER ;;', '/*!'), (8, '\\N', x'815C815C27');

CREATE TABLE `with.dot` (`VALUES` INT PRIMARY KEY, `a,b)` INT);

INSERT INTO `with.dot` VALUES (1, 2);

CREATE TABLE western (id INT PRIMARY KEY, own VARCHAR(9) CHARSET latin1, wide TEXT, e ENUM('été'), j JSON);

INSERT INTO western VALUES (1, 'é€', 'naïve 茶', 'été', '"é\\u001f"');

CREATE TABLE nothing (id INT PRIMARY KEY);

CREATE TABLE audit (id INT PRIMARY KEY);

CREATE VIEW seen AS SELECT id FROM trap;

CREATE TRIGGER noted AFTER INSERT ON nothing FOR EACH ROW BEGIN
INSERT INTO `audit` VALUES (92); END;

CREATE PROCEDURE fill() BEGIN
CREATE TABLE made (id INT); INSERT INTO made VALUES (1);
INSERT INTO `audit` VALUES (93); END;

CREATE EVENT later ON SCHEDULE AT '2037-01-01' DO
INSERT INTO `audit` VALUES (94);

INSERT INTO audit VALUES (1);

-- @needs mariadb
CREATE TABLE address (id INT PRIMARY KEY, u UUID, six INET6, four INET4, j JSON);

-- @needs mariadb
INSERT INTO address VALUES (1, '123e4567-e89b-12d3-a456-426655440000', '2001:db8::', '10.0.0.0', '{"a":  1.50}'),
 (2, '00000000-0000-0000-0000-000000000000', '::ffff:1.2.3.4', '0.0.0.0', NULL), (3, NULL, '::1.2.3.4', NULL, '[]');
