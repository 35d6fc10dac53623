-- A store of format 1, as commit 771dc01 wrote it over four simulated members, with keys that guard nothing else.
-- It is SQLite's dump without its first line, which PostgreSQL can load too.
-- The imported home, application_77_0002, was added with SQL, and the first id was aged so that it was cleaned up.
BEGIN TRANSACTION;
CREATE TABLE heddle_store (
            format BIGINT NOT NULL,
            oldest_format BIGINT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            audit_sequence BIGINT NOT NULL);
INSERT INTO heddle_store VALUES(1,1,1798603268788,1,18);
CREATE TABLE heddle_homes (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            member TEXT,
            attempts BIGINT NOT NULL,
            refusals BIGINT NOT NULL,
            accepted BIGINT NOT NULL,
            sending_until BIGINT NOT NULL,
            placed_at BIGINT NOT NULL,
            touched_at BIGINT NOT NULL,
            placement TEXT,
            PRIMARY KEY (kind, id_timestamp, id_sequence));
INSERT INTO heddle_homes VALUES('application',1798603259444,2,'east',1,0,1,1798603276836,1798603261836,1798603261836,'{"job":{"user":"alice","queue":"default","name":"alice''s job","type":"YARN","tags":["night"],"master":{"memory-mb":1024,"vcores":1}},"route":null,"policy":"priority","outcome":"placed","cluster":"east","queue":"default","clusters":[{"name":"east","status":"picked","reason":"131072 MB free, 1 picked since"},{"name":"west","status":"kept","reason":"131072 MB free"},{"name":"south","status":"kept","reason":"131072 MB free"},{"name":"north","status":"kept","reason":"131072 MB free"}]}');
INSERT INTO heddle_homes VALUES('application',1798603259444,3,'west',1,0,1,1798603277237,1798603262237,1798603262237,'{"job":{"user":"bob","queue":"default","name":"alice''s job","type":"YARN","master":{"memory-mb":1024,"vcores":1}},"route":null,"policy":"priority","outcome":"placed","cluster":"west","queue":"default","clusters":[{"name":"west","status":"picked","reason":"131072 MB free"}]}');
INSERT INTO heddle_homes VALUES('application',1798603259444,4,'east',1,1,0,1798603277474,1798603262474,1798603262474,'{"job":{"user":"alice","queue":"default","name":"alice''s job","type":"YARN","tags":["éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé"],"master":{"memory-mb":1024,"vcores":1}},"route":null,"policy":"priority","outcome":"placed","cluster":"east","queue":"default","clusters":[{"name":"east","status":"picked","reason":"131072 MB free, 2 picked since"}]}');
INSERT INTO heddle_homes VALUES('application',1798603259444,5,'west',1,0,0,1798603277810,1798603262810,1798603262810,'{"job":{"user":"alice","queue":"default","name":"alice''s job","type":"YARN","master":{"memory-mb":1024,"vcores":1}},"route":null,"policy":"priority","outcome":"placed","cluster":"west","queue":"default","clusters":[{"name":"west","status":"picked","reason":"131072 MB free, 1 picked since"}]}');
INSERT INTO heddle_homes VALUES('application',1798603259444,6,NULL,1,0,1,1798603278798,1798603263798,1798603263798,NULL);
INSERT INTO heddle_homes VALUES('application',1798603259444,7,'south',0,0,0,1798603279266,1798603264266,1798603264266,'{"job":{"user":"alice","queue":"default","name":"alice''s job","type":"YARN","master":{"memory-mb":1024,"vcores":1}},"route":null,"policy":"priority","outcome":"placed","cluster":"south","queue":"default","clusters":[{"name":"south","status":"picked","reason":"131072 MB free"}]}');
INSERT INTO heddle_homes VALUES('reservation',1798603259444,8,'west',1,0,1,1798603279730,1798603264730,1798603264730,'{"job":{"user":"alice","queue":"plan","name":"night","type":"","master":{}},"route":null,"policy":"priority","outcome":"placed","cluster":"west","queue":"plan","clusters":[{"name":"west","status":"picked","reason":"131072 MB free, 2 picked since"}]}');
INSERT INTO heddle_homes VALUES('application',77,1,'west',1,0,1,1798603280078,1798603265078,1798603265078,NULL);
INSERT INTO heddle_homes VALUES('application',77,2,'east',1,0,0,0,5,1798603264532,NULL);
CREATE TABLE heddle_purged (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            last_sequence BIGINT NOT NULL,
            PRIMARY KEY (kind, id_timestamp));
INSERT INTO heddle_purged VALUES('application',1798603259444,1);
CREATE TABLE heddle_intents (member TEXT NOT NULL PRIMARY KEY, intent TEXT NOT NULL);
INSERT INTO heddle_intents VALUES('west','draining');
INSERT INTO heddle_intents VALUES('south','disabled');
CREATE TABLE heddle_secrets (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO heddle_secrets VALUES('cookie','lo+dl7VWXj7z+xIVJT+Omys1yZu9L3o+G1LO7vdN6dM=');
CREATE TABLE heddle_token_keys (id BIGINT NOT NULL PRIMARY KEY, secret TEXT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO heddle_token_keys VALUES(1798588800,'KnloHDGYIylMHm1SuT9c68Wcq+qH6ohc0xZfYp1EKK8=',1799208065510);
CREATE TABLE heddle_cancelled_tokens (serial TEXT NOT NULL PRIMARY KEY, expires_at BIGINT NOT NULL);
INSERT INTO heddle_cancelled_tokens VALUES('574edf9e8e30a24795950d6e534d53ad',1799208065510);
CREATE TABLE heddle_audit (
            sequence BIGINT NOT NULL PRIMARY KEY,
            happened_at BIGINT NOT NULL,
            actor TEXT NOT NULL,
            proxy TEXT,
            peer TEXT NOT NULL,
            action TEXT NOT NULL,
            subject TEXT NOT NULL,
            member TEXT,
            result TEXT NOT NULL,
            detail TEXT NOT NULL);
INSERT INTO heddle_audit VALUES(1,1798603261371,'alice',NULL,'127.0.0.1','submit','application_1798603259444_0001','east','refused','A simulated fault');
INSERT INTO heddle_audit VALUES(2,1798603261878,'alice',NULL,'127.0.0.1','submit','application_1798603259444_0002','east','ok','');
INSERT INTO heddle_audit VALUES(3,1798603262261,'bob',NULL,'127.0.0.1','submit','application_1798603259444_0003','west','ok','');
INSERT INTO heddle_audit VALUES(4,1798603262519,'alice',NULL,'127.0.0.1','submit','application_1798603259444_0004','east','refused','java.lang.Exception: java.lang.IllegalArgumentException: Tag éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé is too long, maximum allowed length of a tag is 100');
INSERT INTO heddle_audit VALUES(5,1798603263410,'alice',NULL,'127.0.0.1','submit','application_1798603259444_0005','west','unavailable','cluster west gave no answer (unreachable: it closed the connection before its answer was complete). It may have application_1798603259444_0005, so no other cluster gets it. Submit the same id again');
INSERT INTO heddle_audit VALUES(6,1798603263854,'alice',NULL,'127.0.0.1','submit','application_1798603259444_0006','north','ok','');
INSERT INTO heddle_audit VALUES(7,1798603264358,'alice',NULL,'127.0.0.1','submit','application_1798603259444_0007',NULL,'unavailable','No cluster can take this job now. south: the submit did not reach it (unreachable)');
INSERT INTO heddle_audit VALUES(8,1798603264813,'alice',NULL,'127.0.0.1','reserve','reservation_1798603259444_0008','west','ok','');
INSERT INTO heddle_audit VALUES(9,1798603265106,'alice',NULL,'127.0.0.1','submit','application_77_0001','west','ok','');
INSERT INTO heddle_audit VALUES(10,1798603265266,'alice',NULL,'127.0.0.1','kill','application_1798603259444_0002','east','ok','');
INSERT INTO heddle_audit VALUES(11,1798603265403,'alice',NULL,'127.0.0.1','get-token','token_1745879600',NULL,'ok','');
INSERT INTO heddle_audit VALUES(12,1798603265527,'alice',NULL,'127.0.0.1','get-token','token_1397576621',NULL,'ok','');
INSERT INTO heddle_audit VALUES(13,1798603265669,'alice',NULL,'127.0.0.1','cancel-token','token_1397576621',NULL,'ok','');
INSERT INTO heddle_audit VALUES(14,1798603265889,'admin',NULL,'127.0.0.1','drain','west','west','ok','');
INSERT INTO heddle_audit VALUES(15,1798603266078,'admin',NULL,'127.0.0.1','disable','south','south','ok','');
INSERT INTO heddle_audit VALUES(16,1798603266258,'admin',NULL,'127.0.0.1','disable','north','north','ok','');
INSERT INTO heddle_audit VALUES(17,1798603266493,'admin',NULL,'127.0.0.1','forget','north','north','ok','');
INSERT INTO heddle_audit VALUES(18,1798603270991,'admin',NULL,'127.0.0.1','forget','north','north','ok','');
CREATE INDEX heddle_homes_by_member ON heddle_homes (member, touched_at);
CREATE INDEX heddle_homes_by_age ON heddle_homes (placed_at);
CREATE INDEX heddle_audit_by_subject ON heddle_audit (subject, sequence);
COMMIT;
