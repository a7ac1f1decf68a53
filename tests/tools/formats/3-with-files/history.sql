BEGIN TRANSACTION;
CREATE TABLE batches (id TEXT PRIMARY KEY, signature TEXT, data TEXT NOT NULL);
INSERT INTO "batches" VALUES('bat_tz233a',NULL,'{"id":"bat_tz233a","created":1798874088.8972285,"waiters":["96e8b107ba5b"],"last_sent":1798874088.906379}');
INSERT INTO "batches" VALUES('bat_ejaaut',NULL,'{"id":"bat_ejaaut","created":1798874089.8187373,"origins":["/example/project/photos/a.png","/example/project/photos/b.png"],"waiters":["5d28c226eeff"],"last_sent":1798874089.8283827}');
INSERT INTO "batches" VALUES('bat_6x7g6y',NULL,'{"id":"bat_6x7g6y","created":1798874090.6675358,"origins":["/example/project/in-place/a.png","/example/project/in-place/b.png"],"waiters":["d00200d933e9"],"last_sent":1798874090.6745985}');
INSERT INTO "batches" VALUES('bat_kv4t3e',NULL,'{"id":"bat_kv4t3e","created":1798874091.5123904,"waiters":["26114a922c1b"],"last_sent":1798874091.5215912,"billed_failures":1}');
INSERT INTO "batches" VALUES('bat_df4mvk',NULL,'{"id":"bat_df4mvk","created":1798874092.302883,"waiters":["decafe6ff7b9"],"last_sent":1798874092.309804}');
INSERT INTO "batches" VALUES('bat_vewej5',NULL,'{"id":"bat_vewej5","created":1798874093.237922,"waiters":["90513e2426ac"],"last_sent":1798874093.2437806}');
INSERT INTO "batches" VALUES('bat_7xxcvp',NULL,'{"id":"bat_7xxcvp","created":1798874094.7197552,"origins":["/example/project/street.png","","/example/project/street.png"],"waiters":["a48e94b9ceee"],"last_sent":1798874094.727296}');
CREATE TABLE claims (path TEXT PRIMARY KEY, job TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "claims" VALUES('/example/project/scene.png','img_3ymwhb');
INSERT INTO "claims" VALUES('/example/project/door.webp','img_6jc5ta');
INSERT INTO "claims" VALUES('/example/project/badge.png','img_7m7vzw');
INSERT INTO "claims" VALUES('/example/project/white/a.jpg','img_jeaydf');
INSERT INTO "claims" VALUES('/example/project/white/b.jpg','img_naxxcp');
INSERT INTO "claims" VALUES('/example/project/in-place/b.png','img_ncbqf9');
INSERT INTO "claims" VALUES('/example/project/in-place/a.png','img_sxctmf');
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
INSERT INTO "history" VALUES(1,'img_9qmfz6','bat_tz233a',1.79887408889722847935e+09,'done',0,'/example/project',NULL,'a, icon
20270102-071448-a.png
a-1.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"a, icon","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"32x32"}},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[32,32]},"destination":{"folder":"/example/project/icons","stem":"a-1"},"preview":true},"id":"img_9qmfz6","batch":"bat_tz233a","project":"/example/project","created":1798874088.8972285,"updated":1798874088.999696,"subject":"a","phase":"done","assignment":{"runner":"03608f517a7f","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874088.906379,"seconds":0.093}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/2.png"},"original":{"path":"/example/output/20270102-071448-a.png","pixels":[96,96],"format":"png","bytes":585,"digest":"cf17d7666e2f3c47552e2c86f49f843e"},"outputs":[{"path":"/example/project/icons/a-1.png","pixels":[32,32],"format":"png","bytes":910,"digest":"20c799fac5340991c675cbb277fdec96","main":true,"crop":[0,0,96,96]}]}',0);
INSERT INTO "history" VALUES(2,'img_7kynzd','bat_tz233a',1.79887408889722847935e+09,'done',0,'/example/project',NULL,'a, icon
20270102-071448-a-2.png
a-2.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"a, icon","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"32x32"}},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[32,32]},"destination":{"folder":"/example/project/icons","stem":"a-2"},"preview":true},"id":"img_7kynzd","batch":"bat_tz233a","project":"/example/project","created":1798874088.8972285,"updated":1798874089.0030446,"subject":"a","phase":"done","assignment":{"runner":"03608f517a7f","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874088.906379,"seconds":0.096}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/3.png"},"original":{"path":"/example/output/20270102-071448-a-2.png","pixels":[96,96],"format":"png","bytes":585,"digest":"25a1f9af6f8406d0b644de30b6a6101f"},"outputs":[{"path":"/example/project/icons/a-2.png","pixels":[32,32],"format":"png","bytes":910,"digest":"20c799fac5340991c675cbb277fdec96","main":true,"crop":[0,0,96,96]}]}',0);
INSERT INTO "history" VALUES(3,'img_832dzr','bat_tz233a',1.79887408889722847935e+09,'done',0,'/example/project',NULL,'b, icon
20270102-071448-b.png
b-1.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"b, icon","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"32x32"}},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[32,32]},"destination":{"folder":"/example/project/icons","stem":"b-1"},"preview":true},"id":"img_832dzr","batch":"bat_tz233a","project":"/example/project","created":1798874088.8972285,"updated":1798874088.9974668,"subject":"b","phase":"done","assignment":{"runner":"03608f517a7f","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874088.906379,"seconds":0.088}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/0.png"},"original":{"path":"/example/output/20270102-071448-b.png","pixels":[96,96],"format":"png","bytes":585,"digest":"43fe1d0772b1ddcf9e58e553a060fde1"},"outputs":[{"path":"/example/project/icons/b-1.png","pixels":[32,32],"format":"png","bytes":910,"digest":"20c799fac5340991c675cbb277fdec96","main":true,"crop":[0,0,96,96]}]}',0);
INSERT INTO "history" VALUES(4,'img_bscuh5','bat_tz233a',1.79887408889722847935e+09,'done',0,'/example/project',NULL,'b, icon
20270102-071448-b-2.png
b-2.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"b, icon","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"32x32"}},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[32,32]},"destination":{"folder":"/example/project/icons","stem":"b-2"},"preview":true},"id":"img_bscuh5","batch":"bat_tz233a","project":"/example/project","created":1798874088.8972285,"updated":1798874089.0013058,"subject":"b","phase":"done","assignment":{"runner":"03608f517a7f","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874088.906379,"seconds":0.094}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/1.png"},"original":{"path":"/example/output/20270102-071448-b-2.png","pixels":[96,96],"format":"png","bytes":585,"digest":"05c783327833e5e4c1f3892200937065"},"outputs":[{"path":"/example/project/icons/b-2.png","pixels":[32,32],"format":"png","bytes":910,"digest":"20c799fac5340991c675cbb277fdec96","main":true,"crop":[0,0,96,96]}]}',0);
INSERT INTO "history" VALUES(5,'img_jeaydf','bat_ejaaut',1.79887408981873726842e+09,'done',0,'/example/project',NULL,'white
20270102-071449-a.png
a.jpg','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"white","offer":{"size":"2K","ratio":"1:1","pixels":[2048,2048]},"seed":7,"references":[{"source":"/example/project/photos/a.png","name":"72391fcc215f7a9c2ee9c6f65c57721b.png"}]},"delivery":{"output_dir":"/example/output","recipe":{"crop":"60:60","format":"jpg"},"destination":{"folder":"/example/project/white","stem":"a","suffix":".jpg","exact":true},"preview":true},"id":"img_jeaydf","batch":"bat_ejaaut","project":"/example/project","created":1798874089.8187373,"updated":1798874089.8754888,"subject":"a","phase":"done","assignment":{"runner":"243afcd709d3","stamp":"ca3dd7a1","pace":{"tier":"2K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874089.8283827,"seconds":0.046}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/4.png"},"original":{"path":"/example/output/20270102-071449-a.png","pixels":[96,96],"format":"png","bytes":585,"digest":"ae446b323559b765c6fefacb74239a6e"},"outputs":[{"path":"/example/project/white/a.jpg","pixels":[96,96],"format":"jpg","bytes":2163,"digest":"da32e70a6ab48ba427f19527851988c2","main":true,"crop":[0,0,96,96]}],"notes":[{"key":"provider.other_size","values":{"sent":"96x96","expected":"2048x2048"}}]}',0);
INSERT INTO "history" VALUES(6,'img_naxxcp','bat_ejaaut',1.79887408981873726842e+09,'done',0,'/example/project',NULL,'white
20270102-071449-b.png
b.jpg','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"white","offer":{"size":"2K","ratio":"1:1","pixels":[2048,2048]},"seed":8,"references":[{"source":"/example/project/photos/b.png","name":"9c8ae115b16e0f643824e73c809e1524.png"}]},"delivery":{"output_dir":"/example/output","recipe":{"crop":"61:60","format":"jpg"},"destination":{"folder":"/example/project/white","stem":"b","suffix":".jpg","exact":true},"preview":true},"id":"img_naxxcp","batch":"bat_ejaaut","project":"/example/project","created":1798874089.8187373,"updated":1798874089.873858,"subject":"b","phase":"done","assignment":{"runner":"243afcd709d3","stamp":"ca3dd7a1","pace":{"tier":"2K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874089.8283827,"seconds":0.045}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/5.png"},"original":{"path":"/example/output/20270102-071449-b.png","pixels":[96,96],"format":"png","bytes":585,"digest":"12c39a52111823b233f99c434f7cf486"},"outputs":[{"path":"/example/project/white/b.jpg","pixels":[96,94],"format":"jpg","bytes":2393,"digest":"ec6df988f83d255df26023812d68a77a","main":true,"crop":[0,1,96,95]}],"notes":[{"key":"provider.other_size","values":{"sent":"96x96","expected":"2048x2048"}}]}',0);
INSERT INTO "history" VALUES(7,'img_sxctmf','bat_6x7g6y',1.79887409066753578188e+09,'done',0,'/example/project',NULL,'brighter
20270102-071450-a.png
a.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"brighter","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"60x60"},"references":[{"source":"/example/project/in-place/a.png","name":"72391fcc215f7a9c2ee9c6f65c57721b.png"}]},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[60,60],"format":"png"},"destination":{"folder":"/example/project/in-place","stem":"a","suffix":".png","overwrite":true,"exact":true},"preview":true},"id":"img_sxctmf","batch":"bat_6x7g6y","project":"/example/project","created":1798874090.6675358,"updated":1798874090.7207663,"subject":"a","phase":"done","assignment":{"runner":"461f6cd8f0e3","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874090.6745985,"seconds":0.045}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/6.png"},"original":{"path":"/example/output/20270102-071450-a.png","pixels":[96,96],"format":"png","bytes":585,"digest":"8687c754576ba71285496be022161765"},"outputs":[{"path":"/example/project/in-place/a.png","pixels":[60,60],"format":"png","bytes":1296,"digest":"1e014719a48b5ca4f7da97de1df635d4","main":true,"crop":[0,0,96,96]}],"notes":[{"key":"outputs.replaced","values":{"path":"/example/output/replaced/a.png"}}]}',0);
INSERT INTO "history" VALUES(8,'img_ncbqf9','bat_6x7g6y',1.79887409066753578188e+09,'done',0,'/example/project',NULL,'brighter
20270102-071450-b.png
b.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"brighter","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"61x60"},"references":[{"source":"/example/project/in-place/b.png","name":"9c8ae115b16e0f643824e73c809e1524.png"}]},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[61,60],"format":"png"},"destination":{"folder":"/example/project/in-place","stem":"b","suffix":".png","overwrite":true,"exact":true},"preview":true},"id":"img_ncbqf9","batch":"bat_6x7g6y","project":"/example/project","created":1798874090.6675358,"updated":1798874090.7234578,"subject":"b","phase":"done","assignment":{"runner":"461f6cd8f0e3","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874090.6745985,"seconds":0.047}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/7.png"},"original":{"path":"/example/output/20270102-071450-b.png","pixels":[96,96],"format":"png","bytes":585,"digest":"8474409659be75c7ae67ed2729af2fa7"},"outputs":[{"path":"/example/project/in-place/b.png","pixels":[61,60],"format":"png","bytes":1288,"digest":"a0b4e7ac185bd976dfd388ee03ffc7c1","main":true,"crop":[0,1,96,95]}],"notes":[{"key":"outputs.replaced","values":{"path":"/example/output/replaced/b.png"}}]}',0);
INSERT INTO "history" VALUES(9,'img_jsg34p','bat_kv4t3e',1.79887409151239037515e+09,'failed',0,'/example/project',NULL,'one, lost','{"request":{"provider":"relay","model":"gpt-image-2","prompt":"one, lost"},"delivery":{"output_dir":"/example/output","recipe":{"format":"png"},"destination":{"folder":"/example/project/lost","stem":"one","suffix":".png"},"preview":true},"id":"img_jsg34p","batch":"bat_kv4t3e","project":"/example/project","created":1798874091.5123904,"updated":1798874091.542996,"subject":"one","phase":"failed","assignment":{"runner":"2099b6e28e33","stamp":"b8a90e3a"},"key_source":{"key":"verbatim","values":{"text":"RELAY_KEY"}},"attempts":[{"started":1798874091.5215912,"seconds":0.021,"error":"network"}],"error":{"code":"network","message":{"key":"sentences","values":{"parts":[{"key":"provider.network","values":{"name":"relay","problem":{"key":"net.broken","values":{"route":{"key":"verbatim","values":{"text":"http://127.0.0.1:42945"}},"reason":{"key":"verbatim","values":{"text":"Server disconnected without sending a response."}}}}}},{"key":"job.billed"},{"key":"advice.again"}]}},"may_be_billed":true}}',0);
INSERT INTO "history" VALUES(10,'img_3ymwhb','bat_df4mvk',1.79887409230288290978e+09,'done',0,'/example/project',NULL,'scene
20270102-071452-scene.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"scene","offer":{"size":"2K","ratio":"1:1","pixels":[2048,2048]},"background":"transparent"},"delivery":{"output_dir":"/example/output","recipe":{"format":"png"},"destination":{"folder":"/example/project","stem":"scene","suffix":".png","exact":true},"preview":true},"id":"img_3ymwhb","batch":"bat_df4mvk","project":"/example/project","created":1798874092.302883,"updated":1798874092.4520261,"phase":"done","assignment":{"runner":"7bd52e4f22bf","stamp":"ca3dd7a1","pace":{"tier":"2K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874092.309804,"seconds":0.142}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/8.png"},"original":{"path":"/example/output/20270102-071452-scene.png","pixels":[96,96],"format":"png","bytes":585,"digest":"1ed73bfb28f4d997ee6f82eb6019e08e"},"notes":[{"key":"provider.other_size","values":{"sent":"96x96","expected":"2048x2048"}},{"key":"outputs.only_the_original","values":{"why":{"key":"outputs.no_key"},"id":"img_3ymwhb"}}]}',0);
INSERT INTO "history" VALUES(11,'img_7m7vzw','bat_vewej5',1.79887409323792195315e+09,'done',0,'/example/project',NULL,'badge
20270102-071453-badge.png
badge.png
wide.png','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"badge","offer":{"size":"1K","ratio":"1:1","pixels":[1024,1024],"wanted":"40x40"},"background":"transparent"},"delivery":{"output_dir":"/example/output","recipe":{"pixels":[40,40],"format":"png"},"destination":{"folder":"/example/project","stem":"badge","suffix":".png","exact":true},"preview":true},"id":"img_7m7vzw","batch":"bat_vewej5","project":"/example/project","created":1798874093.237922,"updated":1798874093.4293015,"phase":"done","assignment":{"runner":"b537d6c19462","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874093.2437806,"seconds":0.185}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/9.png"},"original":{"path":"/example/output/20270102-071453-badge.png","pixels":[160,160],"format":"png","bytes":13614,"digest":"5b04ec7c75f5c03413a23b89ff2297fa"},"outputs":[{"path":"/example/project/badge.png","pixels":[40,40],"format":"png","bytes":2731,"digest":"eecff0fab5998240b0705c43b806673b","main":true,"basis":"master","crop":[0,0,160,160]},{"path":"/example/project/wide.png","pixels":[60,30],"format":"png","bytes":2759,"digest":"abe6909786daeb80a7bd2f3aff482e9c","basis":"master","crop":[-38,13,199,132]}]}',0);
INSERT INTO "history" VALUES(12,'img_6jc5ta','bat_7xxcvp',1.79887409471975517278e+09,'done',0,'/example/project',NULL,'door
20270102-071454-door.png
door.webp','{"request":{"provider":"agnes","model":"agnes-image-2.5-flash","prompt":"door","offer":{"size":"1K","ratio":"3:2","pixels":[1248,832],"wanted":"240x160"},"references":[{"source":"street.png","name":"2d236065c5a1016fec8ef590f4c65aaa.png"}],"mask":{"source":"90,50,60,60","name":"44dab9ee13fd700e3647ab59e5179a9a.png"},"marked":{"source":"street.png","name":"a0cbf140d8e7cd3e994e63518bd167b5.png"}},"delivery":{"output_dir":"/example/output","recipe":{"format":"webp","faithful":true},"destination":{"folder":"/example/project","stem":"door","suffix":".webp","exact":true},"preview":true},"patch":{"source":{"source":"street.png","name":"3600f9539cf1f16a863f622d400493ef.png"},"window":[0,0,240,160],"canvas":[0,0,240,160],"box":[90,50,150,110]},"id":"img_6jc5ta","batch":"bat_7xxcvp","project":"/example/project","created":1798874094.7197552,"updated":1798874094.9286215,"phase":"done","assignment":{"runner":"9d224f98b8d7","stamp":"ca3dd7a1","pace":{"tier":"1K","shared":true}},"key_source":{"key":"verbatim","values":{"text":"AGNES_API_KEY"}},"attempts":[{"started":1798874094.727296,"seconds":0.201}],"receipt":{"layout":"link in data[].url","link":"http://127.0.0.1:52605/files/10.png"},"original":{"path":"/example/output/20270102-071454-door.png","pixels":[240,160],"format":"png","bytes":5470,"digest":"7a763971980d013a05de0e9551d19eb2"},"outputs":[{"path":"/example/project/door.webp","pixels":[240,160],"format":"webp","bytes":4584,"digest":"d7b84ceb0717e083fc4e7d58303c0aa2","main":true,"basis":"master","crop":[0,0,240,160]}]}',0);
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
INSERT INTO "pointers" VALUES('img_7kynzd','/example/output/20270102-071448-a-2.png');
INSERT INTO "pointers" VALUES('img_9qmfz6','/example/output/20270102-071448-a.png');
INSERT INTO "pointers" VALUES('img_bscuh5','/example/output/20270102-071448-b-2.png');
INSERT INTO "pointers" VALUES('img_832dzr','/example/output/20270102-071448-b.png');
INSERT INTO "pointers" VALUES('img_jeaydf','/example/output/20270102-071449-a.png');
INSERT INTO "pointers" VALUES('img_naxxcp','/example/output/20270102-071449-b.png');
INSERT INTO "pointers" VALUES('img_sxctmf','/example/output/20270102-071450-a.png');
INSERT INTO "pointers" VALUES('img_ncbqf9','/example/output/20270102-071450-b.png');
INSERT INTO "pointers" VALUES('img_3ymwhb','/example/output/20270102-071452-scene.png');
INSERT INTO "pointers" VALUES('img_7m7vzw','/example/output/20270102-071453-badge.png');
INSERT INTO "pointers" VALUES('img_6jc5ta','/example/output/20270102-071454-door.png');
INSERT INTO "pointers" VALUES('img_7m7vzw','/example/project/badge.png');
INSERT INTO "pointers" VALUES('img_6jc5ta','/example/project/door.webp');
INSERT INTO "pointers" VALUES('img_9qmfz6','/example/project/icons/a-1.png');
INSERT INTO "pointers" VALUES('img_7kynzd','/example/project/icons/a-2.png');
INSERT INTO "pointers" VALUES('img_832dzr','/example/project/icons/b-1.png');
INSERT INTO "pointers" VALUES('img_bscuh5','/example/project/icons/b-2.png');
INSERT INTO "pointers" VALUES('img_sxctmf','/example/project/in-place/a.png');
INSERT INTO "pointers" VALUES('img_ncbqf9','/example/project/in-place/b.png');
INSERT INTO "pointers" VALUES('img_jeaydf','/example/project/white/a.jpg');
INSERT INTO "pointers" VALUES('img_naxxcp','/example/project/white/b.jpg');
INSERT INTO "pointers" VALUES('img_7m7vzw','/example/project/wide.png');
INSERT INTO "pointers" VALUES('img_6jc5ta','2d236065c5a1016fec8ef590f4c65aaa.png');
INSERT INTO "pointers" VALUES('img_6jc5ta','3600f9539cf1f16a863f622d400493ef.png');
INSERT INTO "pointers" VALUES('img_6jc5ta','44dab9ee13fd700e3647ab59e5179a9a.png');
INSERT INTO "pointers" VALUES('img_jeaydf','72391fcc215f7a9c2ee9c6f65c57721b.png');
INSERT INTO "pointers" VALUES('img_sxctmf','72391fcc215f7a9c2ee9c6f65c57721b.png');
INSERT INTO "pointers" VALUES('img_naxxcp','9c8ae115b16e0f643824e73c809e1524.png');
INSERT INTO "pointers" VALUES('img_ncbqf9','9c8ae115b16e0f643824e73c809e1524.png');
INSERT INTO "pointers" VALUES('img_6jc5ta','a0cbf140d8e7cd3e994e63518bd167b5.png');
CREATE TABLE rests (
            provider TEXT NOT NULL,
            tier TEXT NOT NULL,
            until REAL NOT NULL,
            PRIMARY KEY (provider, tier)
        ) WITHOUT ROWID;
CREATE TABLE sends (provider TEXT NOT NULL, tier TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE spending (job TEXT PRIMARY KEY, provider TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "spending" VALUES('img_7kynzd','agnes',1.79887408889722847935e+09);
INSERT INTO "spending" VALUES('img_832dzr','agnes',1.79887408889722847935e+09);
INSERT INTO "spending" VALUES('img_9qmfz6','agnes',1.79887408889722847935e+09);
INSERT INTO "spending" VALUES('img_bscuh5','agnes',1.79887408889722847935e+09);
INSERT INTO "spending" VALUES('img_jeaydf','agnes',1.79887408981873726842e+09);
INSERT INTO "spending" VALUES('img_naxxcp','agnes',1.79887408981873726842e+09);
INSERT INTO "spending" VALUES('img_ncbqf9','agnes',1.79887409066753578188e+09);
INSERT INTO "spending" VALUES('img_sxctmf','agnes',1.79887409066753578188e+09);
INSERT INTO "spending" VALUES('img_3ymwhb','agnes',1.79887409230288290978e+09);
INSERT INTO "spending" VALUES('img_7m7vzw','agnes',1.79887409323792195315e+09);
INSERT INTO "spending" VALUES('img_6jc5ta','agnes',1.79887409471975517278e+09);
INSERT INTO "spending" VALUES('img_jsg34p','relay',1.79887409151239037515e+09);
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
