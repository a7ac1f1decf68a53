BEGIN TRANSACTION;
CREATE TABLE batches (id TEXT PRIMARY KEY, signature TEXT, data TEXT NOT NULL);
INSERT INTO "batches" VALUES('bat_wnkeux','6bbe0f4499b6fc9682df8616e593368b292adc34bc6faf3ace62317b0b4346f8','{"id":"bat_wnkeux","created":1798755197.4048584,"signature":"6bbe0f4499b6fc9682df8616e593368b292adc34bc6faf3ace62317b0b4346f8","waiters":["8b4965faa04a"],"last_sent":1798755197.4132352}');
INSERT INTO "batches" VALUES('bat_k2r9jv','18053d62939fc511ed722a8a2b03aa948a24232432acb56ffe29611f6e859555','{"id":"bat_k2r9jv","created":1798755197.6094913,"signature":"18053d62939fc511ed722a8a2b03aa948a24232432acb56ffe29611f6e859555","origins":[""],"waiters":["8b31b1fd152a"],"last_sent":1798755197.6113367}');
INSERT INTO "batches" VALUES('bat_syzjtj','cf91bfa2f2a668ae68abd3470aeb78a454b7bb41a5d555c1d705acd8720d8787','{"id":"bat_syzjtj","created":1798755197.6964598,"signature":"cf91bfa2f2a668ae68abd3470aeb78a454b7bb41a5d555c1d705acd8720d8787","waiters":["f8ae374792d7"],"last_sent":1798755197.6986957}');
CREATE TABLE claims (path TEXT PRIMARY KEY, job TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "claims" VALUES('/example/项目 one/hero.webp','img_8k6fvk');
CREATE TABLE history (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            batch TEXT NOT NULL,
            created REAL NOT NULL,
            status TEXT NOT NULL,
            private INTEGER NOT NULL,
            project TEXT,
            runner TEXT,
            search TEXT NOT NULL,
            data TEXT NOT NULL
        , starred INTEGER NOT NULL DEFAULT 0);
INSERT INTO "history" VALUES(1,'img_8k6fvk','bat_wnkeux',1.79875519740485835073e+09,'done',0,'/example/项目 one',NULL,'远山 lighthouse
20261231-221317-远山-lighthouse.png
hero.webp','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"远山 lighthouse","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024]}},"delivery":{"output_dir":"/example/home/Pictures/agnes","recipe":{"pixels":[120,120],"format":"webp"},"destination":{"folder":"/example/项目 one","stem":"hero","suffix":".webp","exact":true},"preview":true},"id":"img_8k6fvk","batch":"bat_wnkeux","project":"/example/项目 one","created":1798755197.4048584,"updated":1798755197.5805829,"phase":"done","assignment":{"runner":"2b06dd629b92","stamp":"995904bb","pace":{"tier":"1K","shared":true}},"handed_over":true,"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798755197.4132352,"seconds":0.167}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:38659/files/0.png"},"original":{"path":"/example/home/Pictures/agnes/20261231-221317-远山-lighthouse.png","pixels":[1024,1024],"format":"png","bytes":18733},"outputs":[{"path":"/example/项目 one/hero.webp","pixels":[120,120],"format":"webp","bytes":720,"main":true,"digest":"80a74b2013d0547b1332d880f417b9cc"}],"starred":true}',1);
INSERT INTO "history" VALUES(2,'img_je9cfh','bat_k2r9jv',1.79875519760949134822e+09,'done',0,'/example/项目 one',NULL,'at night
20261231-221317-at-night.png
20261231-221317-at-night-120x63.webp
20261231-221317-at-night-32x32.png','{"request":{"provider":"relay","model":"gpt-image-2","prompt":"at night","offer":{"size":"1120x592","pixels":[1120,592]},"references":[{"source":"img_8k6fvk","name":"c55037ab4ab48baf0d8b7bb8888903f4.png"}]},"delivery":{"output_dir":"/example/home/Pictures/agnes","recipe":{"pixels":[120,63],"format":"webp"},"preview":true},"id":"img_je9cfh","batch":"bat_k2r9jv","project":"/example/项目 one","created":1798755197.6094913,"updated":1798755197.657647,"parents":["img_8k6fvk"],"phase":"done","assignment":{"runner":"2b06dd629b92","stamp":"be479756"},"handed_over":true,"key_source":{"key":"verbatim","values":{"text":"RELAY_KEY"}},"attempts":[{"started":1798755197.6113367,"seconds":0.046}],"receipt":{"layout":"base64 in data[].b64_json","usage":{"input_tokens":12,"output_tokens":272,"total_tokens":284,"input_tokens_details":{"text_tokens":12,"image_tokens":0}}},"original":{"path":"/example/home/Pictures/agnes/20261231-221317-at-night.png","pixels":[1120,592],"format":"png","bytes":11692},"outputs":[{"path":"/example/home/Pictures/agnes/20261231-221317-at-night-120x63.webp","pixels":[120,63],"format":"webp","bytes":424,"main":true,"digest":"5a15aebc010504e2dfe0558b61514506"},{"path":"/example/home/Pictures/agnes/20261231-221317-at-night-32x32.png","pixels":[32,32],"format":"png","bytes":538,"digest":"1ca4abbb71e4e0958bf28025279520ad"}]}',0);
INSERT INTO "history" VALUES(3,'img_cmmerb','bat_syzjtj',1.79875519769645977018e+09,'failed',0,'/example/项目 one',NULL,'refused','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"refused","offer":{"size":"2K","ratio":"1:1","pixels":[2048,2048]}},"delivery":{"output_dir":"/example/home/Pictures/agnes","preview":true},"id":"img_cmmerb","batch":"bat_syzjtj","project":"/example/项目 one","created":1798755197.6964598,"updated":1798755197.7086449,"phase":"failed","assignment":{"runner":"2b06dd629b92","stamp":"995904bb","pace":{"tier":"2K","shared":true}},"handed_over":true,"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798755197.6986957,"seconds":0.01,"error":"policy"}],"error":{"code":"policy","message":{"key":"sentences","values":{"parts":[{"key":"provider.policy","values":{"name":"agnes","quote":"HTTP 400: no"}},{"key":"job.free"},{"key":"sentences","values":{"parts":[{"key":"advice.reword"}]}}]}},"may_be_billed":false}}',0);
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
CREATE TABLE line (runner TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE links (
            job TEXT NOT NULL,
            target TEXT NOT NULL,
            PRIMARY KEY (job, target)
        ) WITHOUT ROWID;
CREATE TABLE pauses (provider TEXT NOT NULL, tier TEXT NOT NULL, since REAL NOT NULL, until REAL NOT NULL);
CREATE TABLE pointers (job TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (job, target)) WITHOUT ROWID;
INSERT INTO "pointers" VALUES('img_je9cfh','/example/home/Pictures/agnes/20261231-221317-at-night-120x63.webp');
INSERT INTO "pointers" VALUES('img_je9cfh','/example/home/Pictures/agnes/20261231-221317-at-night-32x32.png');
INSERT INTO "pointers" VALUES('img_je9cfh','/example/home/Pictures/agnes/20261231-221317-at-night.png');
INSERT INTO "pointers" VALUES('img_8k6fvk','/example/home/Pictures/agnes/20261231-221317-远山-lighthouse.png');
INSERT INTO "pointers" VALUES('img_8k6fvk','/example/项目 one/hero.webp');
INSERT INTO "pointers" VALUES('img_je9cfh','c55037ab4ab48baf0d8b7bb8888903f4.png');
INSERT INTO "pointers" VALUES('img_je9cfh','img_8k6fvk');
CREATE TABLE rests (
            provider TEXT NOT NULL,
            tier TEXT NOT NULL,
            until REAL NOT NULL,
            PRIMARY KEY (provider, tier)
        ) WITHOUT ROWID;
CREATE TABLE sends (provider TEXT NOT NULL, tier TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE spending (job TEXT PRIMARY KEY, provider TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "spending" VALUES('img_8k6fvk','agnes',1.79875519740485835073e+09);
INSERT INTO "spending" VALUES('img_je9cfh','relay',1.79875519760949134822e+09);
CREATE INDEX jobs_listing ON jobs (private, created, seq, status, search);
CREATE INDEX jobs_by_batch ON jobs (batch);
CREATE INDEX jobs_open ON jobs (runner, status, provider) WHERE runner IS NOT NULL;
CREATE INDEX jobs_joinable ON jobs (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX links_by_target ON links (target);
CREATE INDEX spending_by_day ON spending (provider, at);
CREATE INDEX history_listing ON history (private, created, seq, status, search);
CREATE INDEX history_by_batch ON history (batch);
CREATE INDEX history_open ON history (runner) WHERE runner IS NOT NULL;
CREATE INDEX pointers_by_target ON pointers (target);
CREATE INDEX batches_by_signature ON batches (signature) WHERE signature IS NOT NULL;
CREATE INDEX claims_by_job ON claims (job);
CREATE INDEX history_starred ON history (private, starred, created, seq) WHERE starred = 1;
CREATE INDEX history_by_project ON history (private, project, created, seq);
COMMIT;
PRAGMA user_version = 3;
