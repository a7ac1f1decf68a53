BEGIN TRANSACTION;
CREATE TABLE jobs (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            batch TEXT NOT NULL,
            created REAL NOT NULL,
            status TEXT NOT NULL,
            private INTEGER NOT NULL,
            provider TEXT NOT NULL,
            runner TEXT,
            fingerprint TEXT,
            search TEXT NOT NULL,
            data TEXT NOT NULL
        );
INSERT INTO "jobs" VALUES(1,'img_qt65x9','bat_umdcf4',1.79873543249320769306e+09,'done',0,'agnes',NULL,NULL,'远山 lighthouse
20261231-164352-远山-lighthouse.png
hero.webp','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"远山 lighthouse","size":"1K","ratio":"16:9","seed":7,"references":[]},"delivery":{"output_dir":"/example/home/Pictures/agnes","shape":{"exact":[120,63],"anchor":"center","format":"webp"},"destination":{"folder":"/example/项目 one","stem":"hero","suffix":".webp","overwrite":false},"expected":[1312,736],"preview":true},"id":"img_qt65x9","batch":"bat_umdcf4","created":1798735432.4932077,"updated":1798735432.6330786,"status":"done","parents":[],"private":false,"key_source":"AGNES_API_KEY","runner":"e5c7997b138e","demand":"provisional","retries":{"not_before":0.0,"failures":0,"refusals":0},"attempts":[{"started":1798735432.5294201,"seconds":0.104}],"receipt":{"shape":"link in data[].url","link":"https://files.example/files/0.png"},"original":{"path":"/example/home/Pictures/agnes/20261231-164352-远山-lighthouse.png","pixels":[1312,736],"format":"png","bytes":16394},"export":{"path":"/example/项目 one/hero.webp","pixels":[120,63],"format":"webp","bytes":440},"later_exports":[],"notes":[]}');
INSERT INTO "jobs" VALUES(2,'img_4rgkk7','bat_6wc8fm',1.79873543265973949434e+09,'done',0,'relay',NULL,NULL,'at night
20261231-164352-at-night.png
20261231-164352-at-night-120x63.webp
20261231-164352-at-night-32x32.png','{"request":{"provider":"relay","model":"gpt-image-2","prompt":"at night","size":"1120x592","quality":"low","references":[{"source":"img_qt65x9","name":"d8a2175507f515475f04c2c955910eee.png"}]},"delivery":{"output_dir":"/example/home/Pictures/agnes","shape":{"exact":[120,63],"anchor":"center","format":"webp"},"expected":[1120,592],"preview":true},"id":"img_4rgkk7","batch":"bat_6wc8fm","created":1798735432.6597395,"updated":1798735432.682059,"status":"done","parents":["img_qt65x9"],"private":false,"key_source":"RELAY_KEY","runner":"e5c7997b138e","demand":"provisional","retries":{"not_before":0.0,"failures":0,"refusals":0},"attempts":[{"started":1798735432.6607096,"seconds":0.021}],"receipt":{"shape":"base64 in data[].b64_json","usage":{"input_tokens":12,"output_tokens":272,"total_tokens":284,"input_tokens_details":{"text_tokens":12,"image_tokens":0}}},"original":{"path":"/example/home/Pictures/agnes/20261231-164352-at-night.png","pixels":[1120,592],"format":"png","bytes":11692},"export":{"path":"/example/home/Pictures/agnes/20261231-164352-at-night-120x63.webp","pixels":[120,63],"format":"webp","bytes":424},"later_exports":[{"path":"/example/home/Pictures/agnes/20261231-164352-at-night-32x32.png","pixels":[32,32],"format":"png","bytes":538}],"notes":[]}');
INSERT INTO "jobs" VALUES(3,'img_pnp3v8','bat_mgrbey',1.79873543270105552675e+09,'failed',0,'agnes',NULL,NULL,'refused','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"refused","size":"2K","ratio":"1:1","references":[]},"delivery":{"output_dir":"/example/home/Pictures/agnes","shape":{"anchor":"center"},"expected":[2048,2048],"preview":true},"id":"img_pnp3v8","batch":"bat_mgrbey","created":1798735432.7010555,"updated":1798735432.7058544,"status":"failed","parents":[],"private":false,"key_source":"AGNES_API_KEY","runner":"e5c7997b138e","demand":"provisional","retries":{"not_before":0.0,"failures":0,"refusals":0},"attempts":[{"started":1798735432.7018409,"seconds":0.004,"error":"policy"}],"receipt":{"shape":""},"later_exports":[],"notes":[],"error":{"code":"policy","message":"agnes refused the prompt or an image under its content policy (HTTP 400: no). It cost nothing. Reword it; English often helps.","may_be_billed":false}}');
CREATE TABLE links (
            job TEXT NOT NULL,
            target TEXT NOT NULL,
            PRIMARY KEY (job, target)
        ) WITHOUT ROWID;
INSERT INTO "links" VALUES('img_4rgkk7','/example/home/Pictures/agnes/20261231-164352-at-night-120x63.webp');
INSERT INTO "links" VALUES('img_4rgkk7','/example/home/Pictures/agnes/20261231-164352-at-night-32x32.png');
INSERT INTO "links" VALUES('img_4rgkk7','/example/home/Pictures/agnes/20261231-164352-at-night.png');
INSERT INTO "links" VALUES('img_qt65x9','/example/home/Pictures/agnes/20261231-164352-远山-lighthouse.png');
INSERT INTO "links" VALUES('img_qt65x9','/example/项目 one/hero.webp');
INSERT INTO "links" VALUES('img_4rgkk7','d8a2175507f515475f04c2c955910eee.png');
INSERT INTO "links" VALUES('img_4rgkk7','img_qt65x9');
CREATE TABLE rests (
            provider TEXT NOT NULL,
            tier TEXT NOT NULL,
            until REAL NOT NULL,
            PRIMARY KEY (provider, tier)
        ) WITHOUT ROWID;
CREATE TABLE sends (provider TEXT NOT NULL, tier TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "sends" VALUES('agnes','1K',1.79873543252942013738e+09);
INSERT INTO "sends" VALUES('relay','',1.79873543266070961945e+09);
INSERT INTO "sends" VALUES('agnes','2K',1.79873543270184087748e+09);
CREATE TABLE spending (job TEXT PRIMARY KEY, provider TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "spending" VALUES('img_qt65x9','agnes',1.79873543249779510502e+09);
INSERT INTO "spending" VALUES('img_4rgkk7','relay',1.79873543265987205505e+09);
CREATE INDEX jobs_listing ON jobs (private, created, seq, status, search);
CREATE INDEX jobs_by_batch ON jobs (batch);
CREATE INDEX jobs_open ON jobs (runner, status, provider) WHERE runner IS NOT NULL;
CREATE INDEX jobs_joinable ON jobs (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX links_by_target ON links (target);
CREATE INDEX spending_by_day ON spending (provider, at);
COMMIT;
PRAGMA user_version = 1;
