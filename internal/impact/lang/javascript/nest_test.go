package javascript_test

import (
	"testing"

	it "github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

var zoo = it.Files{
	"src/main.ts": `import { NestFactory } from '@nestjs/core';
import { VersioningType } from '@nestjs/common';
import { ConfigService } from '@nestjs/config';
import { AppModule } from './app.module';
import { Trim } from './enhancers';
async function bootstrap() {
  await (await NestFactory.create(AppModule)).close();
  const app = await NestFactory.create(AppModule);
  const configService = app.get(ConfigService);
  app.setGlobalPrefix(configService.getOrThrow('app.apiPrefix'), { exclude: ['health'] });
  app.enableVersioning({ type: VersioningType.URI, defaultVersion: '1' });
  app.useGlobalPipes(new Trim());
  await app.listen(3000);
}
bootstrap();
`,
	"src/app.config.ts": "import { registerAs } from '@nestjs/config';\nexport default registerAs('app', () => ({ apiPrefix: process.env.API_PREFIX || 'api' }));\n",
	"src/app.module.ts": `import { Module, Controller, Get, VERSION_NEUTRAL } from '@nestjs/common';
import { RouterModule, APP_INTERCEPTOR } from '@nestjs/core';
import { CatsModule } from './cats.module';
import { Timing } from './enhancers';
@Controller({ path: 'health', version: VERSION_NEUTRAL })
class HealthController { @Get() check() { return 'ok'; } }
@Module({
  imports: [CatsModule, RouterModule.register([{ path: 'zoo', module: CatsModule }])],
  controllers: [HealthController],
  providers: [{ provide: APP_INTERCEPTOR, useClass: Timing }],
})
export class AppModule {}
`,
	"src/cats.module.ts": `import { Module, RequestMethod } from '@nestjs/common';
import { CatsController, DogsController } from './controllers';
import { CatsService, DogsService, CatStore, SqlCatStore } from './services';
import { Audit } from './enhancers';
@Module({ controllers: [CatsController, DogsController], providers: [CatsService, DogsService, { provide: CatStore, useClass: SqlCatStore }] })
export class CatsModule {
  configure(consumer) { consumer.apply(Audit).forRoutes({ path: 'zoo/cats', method: RequestMethod.POST }); }
}
`,
	"src/controllers.ts": `import { Body, Controller, Get, Param, Post, UseGuards, Version } from '@nestjs/common';
import { AuthGuard } from '@nestjs/passport';
import { CatsService, DogsService } from './services';
import { CreateCat } from './models';
import { Owner } from './enhancers';
@Controller('cats')
export class CatsController {
  constructor(private readonly cats: CatsService) {}
  @Get() list(): Promise<string> { return this.cats.findAll(); }
  @UseGuards(Owner) @Version('2') @Get(':id')
  show(@Param('id') id: string) { return this.cats.findOne(id); }
  @Post() create(@Body() cat: CreateCat) { return cat; }
}
@UseGuards(AuthGuard('jwt'))
@Controller('dogs')
export class DogsController {
  constructor(private readonly dogs: DogsService) {}
  @Get() list() { return this.dogs.findAll(); }
}
`,
	"src/services.ts": `import { Injectable } from '@nestjs/common';
import { Cron } from '@nestjs/schedule';
import { OnEvent } from '@nestjs/event-emitter';
import { InjectRepository } from '@nestjs/typeorm';
import { Repository } from 'typeorm';
import { Dog } from './models';
export abstract class CatStore { abstract load(id: string): string; }
export class SqlCatStore { load(id: string) { return 'select'; } }
@Injectable()
export class CatsService {
  constructor(private store: CatStore, private events: any) {}
  findAll() { this.events.emit('listed'); return 'cats'; }
  findOne(id: string) { return this.store.load(id); }
  @Cron('* * * * *') feed() { return 'fish'; }
  @OnEvent('listed') count() { return 'counted'; }
  onModuleInit() { return 'warm'; }
}
@Injectable()
export class DogsService {
  constructor(@InjectRepository(Dog) private dogs: Repository<Dog>) {}
  findAll() { return this.dogs.findOne(); }
}
`,
	"src/models.ts": `import { MaxLength } from 'class-validator';
import { AfterLoad, Column, Entity } from 'typeorm';
export class CreateCat { @MaxLength(10) name: string; }
@Entity() export class Dog { @Column() age: number; @AfterLoad() bark() { return 'woof'; } }
`,
	"src/enhancers.ts": `import { PassportStrategy } from '@nestjs/passport';
import { Strategy } from 'passport-jwt';
export class Owner { canActivate() { return 'owner'; } }
export class Trim { transform() { return 'trim'; } }
export class Timing { intercept() { return 'time'; } }
export class Audit { use() { return 'audit'; } }
export class Jwt extends PassportStrategy(Strategy) { validate() { return 'claims'; } }
`,
}

func TestNest(t *testing.T) {
	const list, show, create, dogs = "GET /api/v1/zoo/cats", "GET /api/v2/zoo/cats/{id}", "POST /api/v1/zoo/cats", "GET /api/v1/zoo/dogs"
	it.Routes(t, zoo, "GET /health", list, show, create, dogs)
	it.Run(t, zoo, []it.Case{
		{
			Name: "one of two providers' findAll", Edits: edit("src/services.ts", "'cats'", "'felines'"),
			Want: want(list), Chain: "src/services.ts:12 CatsService.findAll → CatsController.list",
		},
		{Name: "class provided for an abstract one", Edits: edit("src/services.ts", "'select'", "'scan'"), Want: want(show)},
		{Name: "event listener", Edits: edit("src/services.ts", "'counted'", "'tallied'"), Want: want(list)},
		{Name: "DTO", Edits: edit("src/models.ts", "(10)", "(20)"), Want: want(create)},
		{Name: "entity column", Edits: edit("src/models.ts", "age: number", "age: string"), Want: want(dogs)},
		{Name: "entity hook", Edits: edit("src/models.ts", "'woof'", "'yap'"), Want: want(dogs)},
		{Name: "guard", Edits: edit("src/enhancers.ts", "'owner'", "'keeper'"), Want: want(show)},
		{Name: "Passport strategy", Edits: edit("src/enhancers.ts", "'claims'", "'user'"), Want: want(dogs)},
		{Name: "middleware", Edits: edit("src/enhancers.ts", "'audit'", "'log'"), Want: want(create)},
		{Name: "middleware for one more route", Edits: edit("src/cats.module.ts", "POST }", "POST }, { path: 'zoo/dogs', method: RequestMethod.GET }"), Want: want(dogs)},
		{Name: "global pipe", Edits: edit("src/enhancers.ts", "'trim'", "'strip'"), Broad: true},
		{Name: "global interceptor", Edits: edit("src/enhancers.ts", "'time'", "'clock'"), Broad: true},
		{Name: "lifecycle hook", Edits: edit("src/services.ts", "'warm'", "'cold'"), Broad: true},
		{Name: "scheduled job", Broad: true, Edits: edit("src/services.ts", "'fish'", "'milk'")},
		{Name: "Swagger decorator", Edits: edit("src/controllers.ts", "@Controller('cats')", "import { ApiTags } from '@nestjs/swagger';\n@ApiTags('cats') @Controller('cats')")},
		{
			Name: "committed build output", Edits: edit("dist/main.js", "3000", "4000"),
			Given: it.Files{"dist/main.js": "require('@nestjs/core').NestFactory.create(x).listen(3000);"},
		},
		{Name: "return type", Edits: edit("src/controllers.ts", "Promise<string>", "Promise<unknown>")},
		{
			Name: "new route with a new provider", Want: want("POST /api/v1/zoo/dogs"),
			Edits: append(edit("src/controllers.ts", "dogs: DogsService) {}", "dogs: DogsService, private cats: CatsService) {}\n  @Post() add() { return this.cats.findAll(); }"),
				edit("src/cats.module.ts", "providers: [", "exports: [CatsService], providers: [")...),
		},
	})
}

func TestImportsThatNoConfigExplains(t *testing.T) {
	service := func(module string) it.Files {
		return it.Files{"src/books.ts": `import { Controller, Get } from '@nestjs/common';
import { Shelf } from '` + module + `';
@Controller('books') export class Books {
  constructor(private shelf: Shelf) {}
  @Get() list() { return this.shelf.everything(); }
}`}
	}
	fixture := it.Files{
		"package.json":          `{"dependencies": {"@nestjs/core": "10"}}`,
		"src/services/shelf.ts": "export class Shelf { everything() { return 'all'; } }",
	}
	change := edit("src/services/shelf.ts", "'all'", "'some'")
	it.Run(t, fixture, []it.Case{
		{Name: "from the project's folder", Given: service("src/services/shelf"), Edits: change, Want: want("GET /books")},
		{Name: "a bundler's alias", Given: service("@services/shelf"), Edits: change, Want: want("GET /books")},
		{Name: "a dependency of the same name", Edits: change, Given: it.Files{
			"package.json": `{"dependencies": {"@services/shelf": "1"}}`, "src/books.ts": service("@services/shelf")["src/books.ts"],
		}},
	})
}
