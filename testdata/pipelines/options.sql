-- Comments, small integers, REAL, defaults and empty arrays, for the options that are about those.
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;
CREATE TABLE switch (
  id INT PRIMARY KEY COMMENT 'The switch''s number',
  lit TINYINT(1) NOT NULL DEFAULT 1 COMMENT 'Is it "on"? Über\\all',
  wired TINYINT(1) DEFAULT '-1',
  fused TINYINT(1) UNSIGNED DEFAULT 2,
  spare BOOLEAN COMMENT '',
  level TINYINT DEFAULT 0,
  wide TINYINT(4) NOT NULL,
  place POINT,
  price DECIMAL(6,2) COMMENT 'Net'
) COMMENT 'Wall switches';
CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype VARCHAR(40) NOT NULL, aggregateid VARCHAR(40) NOT NULL, type VARCHAR(40) NOT NULL, payload JSON);

-- @connector-starts
INSERT INTO switch VALUES (1,1,0,1,TRUE,5,1,POINT(1,2),1.50);
INSERT INTO outbox VALUES (1,'order','1','Placed','{"id":1}');

-- @connector-stops
INSERT INTO switch VALUES (2,0,-1,200,-3,-5,0,NULL,NULL),(3,7,NULL,NULL,NULL,NULL,-128,NULL,2.00);
UPDATE switch SET lit = 2, wired = 127 WHERE id = 1;
INSERT INTO outbox VALUES (2,'order','2','Placed','{"n":1,"tags":[],"deep":{"more":[]},"lines":[{"notes":[]}]}');
ALTER TABLE switch ADD COLUMN dimmed TINYINT(1) NOT NULL DEFAULT 0 COMMENT 'It''s \'new\'', MODIFY price DECIMAL(6,2), COMMENT = 'All switches';
INSERT INTO switch (id,wide,dimmed) VALUES (4,3,1);
ALTER TABLE switch CHANGE level step TINYINT COMMENT "In tenths", RENAME COLUMN lit TO shines;
ALTER TABLE switch ADD INDEX by_step (step) COMMENT 'For the list';
CREATE TABLE lamp LIKE switch;
INSERT INTO lamp (id,wide,step) VALUES (1,1,1);
CREATE TABLE gauge (
  id INT PRIMARY KEY, reading REAL DEFAULT 0.1, small FLOAT, fixed FLOAT(7,3), whole FLOAT UNSIGNED, ready TINYINT(1) UNSIGNED,
  printed VARCHAR(20) DEFAULT 'it''s a\\b\n'
) COMMENT='Meters';
INSERT INTO gauge (id,reading,small,fixed,whole,ready) VALUES (1,1234.56789012,0.1,1.125,0.3,255);
CREATE VIEW lit_lamps AS SELECT id FROM lamp;
ANALYZE TABLE lamp;
DELETE FROM switch WHERE id = 2;
DROP TABLE lamp;

-- @needs 8.4
CREATE TABLE dial (
  id INT PRIMARY KEY, slashed VARCHAR(20) DEFAULT 'a\'c', doubled VARCHAR(20) DEFAULT "say ""hi""",
  raw VARBINARY(4) DEFAULT 0x0aff, word VARBINARY(4) DEFAULT x'4142', marks BIT(9) DEFAULT 0x101, code CHAR(2) DEFAULT x'4142',
  day DATE DEFAULT 20240102, moment DATETIME DEFAULT '20240102030405', short DATETIME DEFAULT 690102, span TIME DEFAULT 123456, brief TIME DEFAULT 7
);
INSERT INTO dial (id) VALUES (1);
