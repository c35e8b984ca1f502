CREATE DATABASE corner DEFAULT CHARACTER SET utf8mb4;
USE corner;
SET sql_mode = '';

-- @needs mysql
CREATE TABLE document (id INT PRIMARY KEY, j JSON);

-- @needs mysql
INSERT INTO document VALUES (1, '[1.0, -0.0, 1e-7, 1e-15, 1e-16, 1e14, 1e15, 123456789012345678e0, 65535, 4294967295]'),
 (2, JSON_ARRAY(CAST(REPEAT('a', 57) AS BINARY), CAST(REPEAT('b', 130) AS BINARY), b'101', CAST(-0.000 AS DECIMAL(30,3)), TIME'838:59:59')),
 (3, CONCAT(REPEAT('[', 99), REPEAT(']', 99))),
 (4, JSON_OBJECT('list', JSON_ARRAY(1, 2, 3, 4), 'one', 5, 'é.[', 'abc', 'pad', REPEAT('p', 400)));

-- @needs mysql8
UPDATE document SET j = JSON_REPLACE(j, '$.list[last]', 9, '$.list[last-2]', 8, '$.one[0]', 6, '$."é.["', 'x') WHERE id = 4;

-- @needs mysql8
UPDATE document SET j = JSON_REMOVE(j, '$.list[last]', '$.one') WHERE id = 4;

-- @needs 8.0.23
CREATE TABLE tagged (id INT PRIMARY KEY, j JSON, word VARCHAR(9), KEY ((CAST(j->'$.t' AS CHAR(9) ARRAY))), KEY ((UPPER(word))), secret INT INVISIBLE);

-- @needs 8.0.23
INSERT INTO tagged (id, j, word, secret) VALUES (1, '{"t": ["a", "b"]}', 'w', 7);

-- @needs 8.0.23
UPDATE tagged SET word = 'moved';

-- @needs mariadb
CREATE TABLE packed (id INT PRIMARY KEY, v VARCHAR(255) COMPRESSED CHARSET latin1, t TEXT COMPRESSED, b BLOB COMPRESSED, link TEXT, UNIQUE (link));

-- @needs mariadb
INSERT INTO packed VALUES (1, REPEAT('é', 255), REPEAT('😀 ', 900), REPEAT(x'00FF', 300), 'a'), (2, 'short', '', NULL, 'b');

-- @needs mariadb
SET column_compression_zlib_wrap = ON;
UPDATE packed SET t = REPEAT('wrapped', 99) WHERE id = 2;

CREATE TABLE prefixed (a VARCHAR(20), n INT UNSIGNED, b TEXT, empty_char CHAR(0), wide BINARY(255), e ENUM('é', '水') CHARSET utf16,
  s SET('a','b','c','d','e','f','g','h','i','j','k','l','m','n','o','p','q','r','s','t','u','v','w','x','y','z','0','1','2','3','4','5','6'),
  le VARCHAR(9) CHARSET utf16le, swedish VARCHAR(9) CHARSET swe7, jp VARCHAR(9) CHARSET eucjpms, PRIMARY KEY (n, b(3)));

INSERT INTO prefixed VALUES ('x', 4000000000, 'long key', '', x'20', '水', 'a,6', 'a😀', 'Åsa', '丂a');

-- Savepoint names ignore case and accents, and are quoted by sql_mode.
CREATE TABLE plain (id INT PRIMARY KEY);
CREATE TABLE loose (id INT) ENGINE=MyISAM;

-- @needs mysql
SET sql_mode = 'ANSI_QUOTES';
BEGIN;
INSERT INTO plain VALUES (1);
SAVEPOINT "é""x";
INSERT INTO plain VALUES (2);
SAVEPOINT "é""x";
INSERT INTO plain VALUES (3);
INSERT INTO loose VALUES (1);
ROLLBACK TO "E""X";
COMMIT;
SET sql_mode = '';

-- @text ALTER USER <withheld>
ALTER USER CURRENT_USER() IDENTIFIED BY '';
