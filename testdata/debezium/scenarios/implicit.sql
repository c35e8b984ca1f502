-- MySQL 5.7 makes TIMESTAMP columns NOT NULL, and gives them defaults, without a word in the DDL.
CREATE DATABASE old DEFAULT CHARACTER SET utf8mb4;
USE old;
SET sql_mode = '';

-- @connector-starts old
CREATE TABLE visit (id INT PRIMARY KEY, first TIMESTAMP, second TIMESTAMP(3), third TIMESTAMP DEFAULT '2020-01-02 03:04:05');
INSERT INTO visit (id) VALUES (1);
INSERT INTO visit VALUES (2, 0, 0, 0);
