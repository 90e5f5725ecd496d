package dev.keepwarm.spring.library;

import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.PersistenceContext;
import jakarta.persistence.Table;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;
import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Param;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.session.SqlSessionFactory;
import org.hibernate.annotations.CacheConcurrencyStrategy;
import org.mybatis.spring.SqlSessionFactoryBean;
import org.mybatis.spring.SqlSessionTemplate;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** An application that reads through JPA, MyBatis and JdbcTemplate, and never evicts. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
@EnableCaching
@Import({Library.Reads.class, Library.Pages.class})
public class Library {
  /** How often a cached method has run, in all instances of this process. */
  public static final AtomicLong LOADS = new AtomicLong();

  /** An instance that reads until it is killed. */
  public static void main(String[] arguments) throws InterruptedException {
    ConfigurableApplicationContext context = SpringApplication.run(Library.class, arguments);
    for (int round = 0; ; round++) {
      try {
        context.getBean(Pages.class).page(round % LibraryDatabase.BOOKS);
      } catch (jakarta.persistence.EntityNotFoundException deletedBetweenItsStatements) {
        continue;
      }
      if (round == 100) {
        System.out.println("It has read a lot");
      }
      Thread.sleep(20);
    }
  }

  @Entity(name = "Author")
  @Table(name = "author")
  @org.hibernate.annotations.Cache(usage = CacheConcurrencyStrategy.NONSTRICT_READ_WRITE)
  public static class Author {
    @Id int id;
    String name;

    @OneToMany(mappedBy = "author")
    @org.hibernate.annotations.Cache(usage = CacheConcurrencyStrategy.NONSTRICT_READ_WRITE)
    List<Book> books;

    public String getName() {
      return name;
    }

    public void setName(String other) {
      name = other;
    }

    public List<Book> getBooks() {
      return books;
    }
  }

  @Entity(name = "Book")
  @Table(name = "book")
  @org.hibernate.annotations.Cache(usage = CacheConcurrencyStrategy.NONSTRICT_READ_WRITE)
  public static class Book {
    @Id int id;
    String title;

    @ManyToOne(fetch = FetchType.LAZY)
    @JoinColumn(name = "author_id")
    Author author;

    public String getTitle() {
      return title;
    }

    public Author getAuthor() {
      return author;
    }
  }

  @CacheNamespace(readWrite = false)
  public interface Shelves {
    @Select(
        "select concat(b.title, ' by ', a.name) from book b join author a on a.id = b.author_id where b.shelf = #{shelf} order by b.id")
    List<String> on(String shelf);

    @Update("update book set shelf = #{shelf} where id = #{id}")
    void move(@Param("id") int id, @Param("shelf") String shelf);
  }

  @Bean
  SqlSessionFactory sqlSessions(DataSource source) throws Exception {
    SqlSessionFactoryBean factory = new SqlSessionFactoryBean();
    factory.setDataSource(source);
    SqlSessionFactory made = factory.getObject();
    made.getConfiguration().addMapper(Shelves.class);
    return made;
  }

  @Bean
  Shelves shelves(SqlSessionFactory sessions) {
    return new SqlSessionTemplate(sessions).getMapper(Shelves.class);
  }

  public static class Reads {
    @PersistenceContext private EntityManager entities;
    private final Shelves shelves;
    private final JdbcTemplate database;

    Reads(Shelves shelves, JdbcTemplate database) {
      this.shelves = shelves;
      this.database = database;
    }

    @Cacheable("author")
    @Transactional(readOnly = true)
    public String author(int id) {
      LOADS.incrementAndGet();
      Author author = entities.find(Author.class, id);
      return author == null
          ? null
          : author.getName() + author.getBooks().stream().map(Book::getTitle).sorted().toList();
    }

    @Cacheable(cacheNames = "book", sync = true)
    @Transactional(readOnly = true)
    public String book(int id) {
      LOADS.incrementAndGet();
      Book book = entities.find(Book.class, id);
      return book == null ? null : book.getTitle() + " by " + book.getAuthor().getName();
    }

    @Cacheable("shelf")
    public String shelf(String name) {
      LOADS.incrementAndGet();
      return shelves.on(name).toString();
    }

    @Cacheable("stock")
    public String stock(int book) {
      LOADS.incrementAndGet();
      return database
          .queryForList("select copies from stocked where book_id = ?", String.class, book)
          .toString();
    }

    @Cacheable("scarce")
    public String scarce(int under) {
      LOADS.incrementAndGet();
      return database.queryForObject(
          "select count(*) from stock where copies < ?", String.class, under);
    }
  }

  public static class Pages {
    private final Reads reads;

    Pages(Reads reads) {
      this.reads = reads;
    }

    @Cacheable("page")
    public String page(int book) {
      LOADS.incrementAndGet();
      return reads.book(book) + " " + reads.stock(book);
    }
  }
}
